package shardlog

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// Sequences is a small set of a stream's sequences. It is text, so that cursors can be compared. Each run of sequences
// is its distance from the end of the run before, and its length: "10+3,2+1" is 10, 11, 12 and 15.
type Sequences string

// Full reports whether the set has used up its room in a label.
func (s Sequences) Full() bool { return len(s) >= 80 }

// runs yields the first sequence of each run, and the sequence after its last.
func (s Sequences) runs() iter.Seq2[uint64, uint64] {
	return func(yield func(first, end uint64) bool) {
		var end uint64
		for run := range strings.SplitSeq(string(s), ",") {
			before, after, _ := strings.Cut(run, "+")
			if after == "" {
				return
			}
			gap, _ := strconv.ParseUint(before, 10, 64) // a damaged run is empty
			length, _ := strconv.ParseUint(after, 10, 64)
			if end += gap + length; !yield(end-length, end) {
				return
			}
		}
	}
}

// Has reports whether a sequence is in the set.
func (s Sequences) Has(seq uint64) bool {
	for first, end := range s.runs() {
		if seq < end {
			return seq >= first
		}
	}
	return false
}

// End returns the sequence after the set's last, or zero if the set is empty.
func (s Sequences) End() (end uint64) {
	for _, end = range s.runs() {
		continue
	}
	return end
}

// Before returns the set without the sequences from seq on.
func (s Sequences) Before(seq uint64) Sequences {
	var kept []string
	var previous uint64
	for first, end := range s.runs() {
		if first < seq {
			kept, previous = append(kept, fmt.Sprintf("%d+%d", first-previous, min(end, seq)-first)), end
		}
	}
	return Sequences(strings.Join(kept, ","))
}

// Append returns the set with a sequence that is later than all of its own. It ignores any other sequence.
func (s Sequences) Append(seq uint64) Sequences {
	switch end := s.End(); {
	case s == "":
		return Sequences(fmt.Sprintf("%d+1", seq))
	case seq > end:
		return Sequences(fmt.Sprintf("%s,%d+1", s, seq-end))
	case seq == end:
		at := strings.LastIndexByte(string(s), '+') + 1
		length, _ := strconv.ParseUint(string(s[at:]), 10, 64) // as in runs
		return Sequences(fmt.Sprintf("%s%d", s[:at], length+1))
	}
	return s
}

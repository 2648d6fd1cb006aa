package records

import (
	"github.com/jetjoin/jetjoin/internal/operator/arena"
	"github.com/jetjoin/jetjoin/internal/record"
)

// recordOverhead is what a record counts against max_waiting besides its key,
// headers and body: about what its slot, its timer and its index entry take.
// It decides which records overflow, so changing it changes what a replay decides.
const recordOverhead = 128

// cost is what a record with these parts counts against max_waiting. Its computed fields do not count, so
// that new settings do not change the cost of a record in the cold part.
func (c *Codec) cost(key, header, computed, data []byte) uint32 {
	if c.costsComputed {
		return uint32(len(key) + len(header) + len(computed) + len(data) + recordOverhead)
	}
	return uint32(len(key) + len(header) + len(data) + recordOverhead)
}

// Ref identifies a record in a [Store]. It is an index and not a pointer, so the
// garbage collector has nothing to follow.
type Ref uint32

// None is the Ref of no record.
const None Ref = 0

// Slot is the fixed-size part of a record.
type Slot struct {
	Seq uint64
	// Time is what the record is filed under. It must not change while the record waits.
	Time     int64
	Stored   int64
	Deadline int64 // [clock.Never] until the record is set to wait
	blob     arena.Extent
	Index    uint32
	hash     uint32 // of the key
	variant  uint32 // tells apart the waiting keys that have one hash
	cost     uint32

	older, newer Ref // in order of arrival; newer also chains vacant slots
	left, right  Ref // in the tree of the record's key and source

	Attempts uint16 // the timeouts after which the record has waited again
	Source   uint8
	Flags    Flags
}

// Position returns the record's place in the log.
func (s *Slot) Position() record.Position { return record.Position{Seq: s.Seq, Index: s.Index} }

// Is reports whether the record has any of the flags.
func (s *Slot) Is(f Flags) bool { return s.Flags&f != 0 }

// Flags say what has happened to a record. Snapshots store them.
type Flags uint8

// Version 1 sets only the first two flags.
const (
	Joined       Flags = 1 << iota // the record is in a row
	AnchorFailed                   // it matched an anchor that lacked another source
	Late                           // it arrived behind the clock, or its group did
	Overdue                        // it was Late, and its wait was over by then
	OnHold                         // its deadline is in log time, and not on the clock
	Retried                        // it was a dead letter, and has been fed again
	Lost                           // its source's pick has preferred another record to it
	SureOfPicks                    // it is a late anchor, and no record that it would pick had expired when it arrived
)

// SourceSet is a set of sources, one bit each by their place in the join file.
type SourceSet uint64

// Only returns the set of one source.
func Only(source int) SourceSet { return 1 << source }

// Has reports whether a source is in the set.
func (set SourceSet) Has(source int) bool { return set&Only(source) != 0 }

// Group has a Ref, or None, for each source: either one record of each, or the root of each
// source's tree for one key.
type Group []Ref

// Members yields the group's records.
func (g Group) Members(yield func(Ref) bool) {
	for _, r := range g {
		if r != None && !yield(r) {
			return
		}
	}
}

// First returns the record of the first source that has one, or None.
func (g Group) First() Ref {
	for _, r := range g {
		if r != None {
			return r
		}
	}
	return None
}

// Absent returns the sources that have no record in the group.
func (g Group) Absent() (set SourceSet) {
	for source, r := range g {
		if r == None {
			set |= Only(source)
		}
	}
	return set
}

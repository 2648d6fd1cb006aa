// Package row is the format of the headers on a message of rows. They tell a join that reads the
// rows each row's number and time.
package row

import (
	"strconv"
	"strings"
	"time"
)

// Header is on each message of rows. Its value is numbers with spaces between: the first row's
// number, the first row's time, and for each further row the time since the previous row. Times are
// Unix nanoseconds.
const Header = "Join-Row"

// These are the most bytes that the first row, and each further row, add to the value of a
// [Header].
const (
	FirstSize   = 41
	FurtherSize = 21
)

// Place is a row's position among the rows of its shard.
type Place struct {
	// Number counts the stored rows of its shard, from 1.
	Number uint64
	// Time is the log time at which it became due.
	Time time.Time
}

// Places gathers the value of a [Header]. The zero value has no row.
type Places struct {
	text []byte
	last int64
}

// Add notes the next row of the message. Only the first one's number is kept.
func (p *Places) Add(place Place) {
	if len(p.text) == 0 {
		p.text, p.last = strconv.AppendUint(p.text, place.Number, 10), 0
	}
	nanos := place.Time.UnixNano()
	p.text, p.last = strconv.AppendInt(append(p.text, ' '), nanos-p.last, 10), nanos
}

// Size is the length of the header's value so far.
func (p *Places) Size() int { return len(p.text) }

// Take returns the header's value, and resets p for the next message.
func (p *Places) Take() string {
	value := string(p.text)
	p.text = p.text[:0]
	return value
}

// Read returns the places that a message's headers give its rows. There are none
// in a message of version 1.
func Read(header map[string][]string) (places []Place) {
	if len(header[Header]) == 0 {
		return nil
	}
	first, times, _ := strings.Cut(header[Header][0], " ")
	number, err := strconv.ParseUint(first, 10, 64)
	if err != nil {
		return nil
	}
	var nanos int64
	for text := range strings.SplitSeq(times, " ") {
		later, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil
		}
		nanos += later
		places = append(places, Place{number + uint64(len(places)), time.Unix(0, nanos)})
	}
	return places
}

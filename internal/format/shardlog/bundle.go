package shardlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format"
)

// A bundle is an entry that holds records together with how far their sender
// had read. One message is stored whole or not at all, so a sender that resumes
// from the last bundle's cursors copies each record exactly once.
//
// It is a Label as one line of JSON, then the items.

// Label is what a bundle says besides its records.
type Label struct {
	// Version is the lowest that the bundle may be decided about by. Zero is written as the newest.
	Version format.Version `json:"version"`
	// Time is how far the sender's input is complete: it serves as a tick.
	Time time.Time `json:"time,omitzero"`
	// Lag is how far the router keeps Time behind, for records that others put in
	// the log while its time stood still. Only routers read it.
	Lag time.Duration `json:"lag,omitempty"`
	// End says that there will be no more input. The first version has it, and nothing writes it now.
	End     bool    `json:"end,omitempty"`
	Cursors Cursors `json:"cursors,omitempty"`
	// Filtered counts the records that the sender left out since its last bundle for
	// this shard.
	Filtered Counts `json:"filtered,omitempty"`
	// Cleared names the tables that lose all their entries before the first item, to be loaded again.
	Cleared []string `json:"cleared,omitempty"`
}

// Counts are numbers of records, by source.
type Counts map[string]uint64

// Cursors say how far a sender has read each of its inputs.
type Cursors map[string]Cursor

// Cursor is the place of the next record to read from a stream.
type Cursor struct {
	// Load counts how often a table has been loaded again. Each load starts at the first sequence.
	Load uint32 `json:"load,omitempty"`
	Seq  uint64 `json:"seq"`
	// Line is the row in a pack of another join, and Index the record in that or in a message.
	Line  uint32 `json:"line,omitempty"`
	Index uint32 `json:"index,omitempty"`
	// Time is one that no message before Seq was stored after. It tells a
	// stream that was made anew from the one that was read.
	Time time.Time `json:"time,omitzero"`
	// Floor is a sequence before which every shard has been sent all its records.
	Floor uint64 `json:"floor,omitempty"`
	// Missed counts the source's messages that were deleted before they were read,
	// and Unsure the deleted ones that may or may not have been the source's.
	Missed uint64 `json:"missed,omitempty"`
	Unsure uint64 `json:"unsure,omitempty"`
	// V1Before is the sequence before which messages are split into records as version 1
	// did, because a router of that version has sent some shards their share of them.
	V1Before uint64 `json:"second,omitempty"`
	// Row is the number after that of the furthest row read of another join, or zero if unknown.
	Row uint64 `json:"row,omitempty"`

	// Loaded is the last sequence of a table's load, and Until of the changes that go
	// ahead of their time because earlier ones were lost.
	Loaded uint64 `json:"loaded,omitempty"`
	Until  uint64 `json:"until,omitempty"`
	// Terms is a hash of the settings that a bucket was loaded under.
	Terms uint32 `json:"terms,omitempty"`
}

// Before reports whether c is earlier in its stream than d.
func (c Cursor) Before(d Cursor) bool {
	switch {
	case c.Load != d.Load:
		return c.Load < d.Load
	case c.Seq != d.Seq:
		return c.Seq < d.Seq
	}
	return c.Line < d.Line || c.Line == d.Line && c.Index < d.Index
}

// Outlived reports whether a stream with this extent cannot be the one that c
// was reading: it is shorter, or what it has before c is too new.
func (c Cursor) Outlived(first, last uint64, firstStamp time.Time) bool {
	return last+1 < c.Seq || first <= last && first < c.Seq && !c.Time.IsZero() && firstStamp.After(c.Time)
}

// AppendBundle appends the bundle of a label and of items made by AppendItem.
func AppendBundle(dst []byte, label Label, items []byte) ([]byte, error) {
	label.Version = cmp.Or(label.Version, format.Newest)
	line, err := json.Marshal(label)
	return append(append(append(dst, line...), '\n'), items...), err
}

// ReadLabel returns a bundle's label and its items, still encoded.
func ReadLabel(bundle []byte) (label Label, items []byte, err error) {
	line, items, _ := bytes.Cut(bundle, []byte("\n"))
	err = json.Unmarshal(line, &label)
	if newer := format.Check("the bundle", label.Version); newer != nil {
		return label, nil, newer
	}
	if err != nil || label.Version < format.First {
		return label, nil, errMalformed
	}
	return label, items, nil
}

var errMalformed = errors.New("the message is on a subject of jetjoin's own, but not in its format")

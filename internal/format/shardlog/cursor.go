package shardlog

import (
	"cmp"
	"time"
)

// Cursor is the place of the next record to read from a stream.
type Cursor struct {
	// Load counts how often a table has been loaded again. Each load starts at the first sequence.
	Load uint32 `json:"load,omitempty"`
	// Rewinds counts how often the stream has gone back, as when it is restored from a backup
	// and uses sequences again. Rewound is when the router last found that it had.
	Rewinds uint32    `json:"rewinds,omitempty"`
	Rewound time.Time `json:"rewound,omitzero"`

	Seq uint64 `json:"seq"`
	// Line is the index of the row, in a packed message from another join. Index is the index of
	// the record in that row, or in any other message.
	Line  uint32 `json:"line,omitempty"`
	Index uint32 `json:"index,omitempty"`
	// Stamp is the latest stored time, in Unix nanoseconds, of the input's messages that have been
	// read or begun. It distinguishes those messages from newer messages that have reused their
	// sequences.
	Stamp int64 `json:"stamp,omitempty"`
	// Time is the latest time at which any message before Seq, of any subject, can have been stored.
	Time time.Time `json:"time,omitzero"`
	// Floor is a sequence before which every shard has been sent all its records.
	Floor uint64 `json:"floor,omitempty"`
	// Missed counts the source's messages that were deleted before they were read,
	// and Unsure the deleted ones that may or may not have been the source's.
	Missed uint64 `json:"missed,omitempty"`
	Unsure uint64 `json:"unsure,omitempty"`
	// Undecoded are the messages that went as dead letters because their bodies could not be decoded, for as long as
	// some shard's cursor may not have passed them.
	Undecoded Sequences `json:"undecoded,omitempty"`
	// V1Before is the sequence before which messages are split into records as version 1
	// did, because a router of that version has sent some shards their share of them.
	V1Before uint64 `json:"second,omitempty"`
	// Row is one more than the number of the furthest row read from another join, or zero if that
	// is unknown.
	Row uint64 `json:"row,omitempty"`
	// LastRow is the row of another join that comes just before this place.
	LastRow RowPrint `json:"last_row,omitzero"`
	// Woke is the log time at which the other join got work again, after all its shards had been
	// silent. It is zero while those shards are silent, and always zero unless both joins use event
	// time. Only routers read it.
	Woke time.Time `json:"woke,omitzero"`

	// Loaded is the last sequence of a table's load. Until is the last sequence of the changes that
	// are sent ahead of their time, because earlier changes were lost.
	Loaded uint64 `json:"loaded,omitempty"`
	Until  uint64 `json:"until,omitempty"`
	// Terms is a hash of the settings that a bucket was loaded under.
	Terms uint32 `json:"terms,omitempty"`
	// Keys is how many keys a bucket had when it was last read to its end, including deleted keys.
	// Revisions is how many earlier values of those keys the bucket had.
	Keys      uint64 `json:"keys,omitempty"`
	Revisions uint64 `json:"revisions,omitempty"`
	// Life is the shortest TTL that any of the bucket's values has had.
	Life time.Duration `json:"life,omitempty"`
}

// RowPrint identifies a row of another join when that join makes it again, after a restore.
type RowPrint struct {
	Number uint64 `json:"n"`
	Seq    uint64 `json:"seq,omitempty"` // of its message
	Due    int64  `json:"due,omitempty"` // its log time, in Unix nanoseconds
	Sum    uint32 `json:"sum,omitempty"` // of its text
}

// CompareGeneration orders cursors by generation, which is their Load and their Rewinds. Sequences
// and floors can be compared only within one generation.
func (c Cursor) CompareGeneration(d Cursor) int {
	return cmp.Or(cmp.Compare(c.Load, d.Load), cmp.Compare(c.Rewinds, d.Rewinds))
}

// Before reports whether c is earlier in its stream than d.
func (c Cursor) Before(d Cursor) bool {
	switch {
	case c.Load != d.Load || c.Rewinds != d.Rewinds:
		return c.CompareGeneration(d) < 0
	case c.Seq != d.Seq:
		return c.Seq < d.Seq
	}
	return c.Line < d.Line || c.Line == d.Line && c.Index < d.Index
}

// ReadUpTo returns a time by which every message that c has passed was stored, or zero if that is
// unknown.
func (c Cursor) ReadUpTo() time.Time {
	if c.Stamp == 0 {
		return c.Time
	}
	return time.Unix(0, c.Stamp)
}

// Skips reports whether c would wrongly skip e, a message of its input: c is past or inside e's
// sequence, but e is too new to have been read. That means the stream has gone back and reused the
// sequence.
func (c Cursor) Skips(e *Entry) bool {
	if e.Seq > c.Seq || e.Seq == c.Seq && (c.Stamp == 0 || c.Line == 0 && c.Index == 0) {
		return false
	}
	read := c.ReadUpTo()
	return !read.IsZero() && e.Stamp.After(read)
}

// Outlived reports whether a stream with this extent cannot be the stream that c was reading,
// because it ends before c, or because its messages before c are too new.
func (c Cursor) Outlived(first, last uint64, firstStamp time.Time) bool {
	return last+1 < c.Seq || first <= last && first < c.Seq && !c.Time.IsZero() && firstStamp.After(c.Time)
}

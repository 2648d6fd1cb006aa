package table

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// noSpace stands in for the spaces that a table of its kind does not use.
var noSpace = cold.None.Space("")

// Values turns the values of entries into a form for the cold part, and back.
type Values interface {
	// AppendFrozen appends the value of an entry that is no removal, in a form that depends on no
	// changeable setting, and is not empty.
	AppendFrozen(dst []byte, e *Entry) []byte
	// Thaw returns the value of an entry whose Value is in that form. It is valid until the next call.
	Thaw(e *Entry) []byte
}

// ColdState is what a snapshot must have of a table that has spilled, besides its hot entries.
type ColdState struct {
	// Keys is [Size.Keys], and Bytes the cold part's share of [Size.Bytes].
	Keys  int   `json:"keys"`
	Bytes int64 `json:"bytes"`
	// Rank is the greatest that a reserve has had.
	Rank uint64 `json:"rank,omitempty"`
}

// common is what the parts of a table share.
type common struct {
	options  Options
	state    ColdState
	children *children // nil in a table without parents

	scratch []byte
}

func (c *common) space(part string) cold.Space {
	return c.options.Cold.Space("table/" + c.options.Name + "/" + part)
}

// sound is false once the cold part has failed, when a loop that takes entries out of it might never end.
func (c *common) sound() bool { return c.options.Cold.Err() == nil }

func (c *common) countKey(sign int, key []byte) {
	if c.options.Foreign == nil || !c.options.Foreign(key) {
		c.state.Keys += sign
	}
}

func (c *common) expiry(e *Entry) int64 {
	at := int64(never)
	if e.Expires != 0 {
		at = e.Expires
	}
	if c.options.Lifetime > 0 {
		at = min(at, max(e.Changed, e.Renewed)+c.options.Lifetime)
	}
	return at
}

func (c *common) expiryAlarm(e *Entry) alarm {
	if at := c.expiry(e); at != never {
		return alarm{at, string(e.Key)}
	}
	return alarm{at: never}
}

// freeze returns an entry as the cold part has it: its size in memory, which the table goes on
// counting, and then the entry with its value frozen. The result is valid until the next call.
func (c *common) freeze(p packed) []byte {
	c.scratch = binary.AppendUvarint(c.scratch[:0], uint64(len(p)))
	if e := p.unpack(); c.options.Values == nil || e.Removal() {
		c.scratch = append(c.scratch, p...)
	} else {
		c.scratch = c.options.Values.AppendFrozen(e.appendHead(c.scratch), &e)
	}
	return c.scratch
}

func frozenSize(stored []byte) int64 {
	size, _ := packed(stored).number()
	return int64(size)
}

// frozen returns the entry that freeze has stored, with its value still frozen.
func frozen(stored []byte) packed {
	_, p := packed(stored).number()
	return p
}

// thaw is the reverse of freeze. The result is a copy, which stays valid.
func (c *common) thaw(stored []byte) packed {
	e := frozen(stored).unpack()
	if c.options.Values != nil && !e.Removal() {
		e.Value = c.options.Values.Thaw(&e)
	}
	return e.pack()
}

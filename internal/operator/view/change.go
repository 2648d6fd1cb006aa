package view

import (
	"bytes"

	"github.com/jetjoin/jetjoin/internal/record"
)

// ChangeKind is the sort of a [Change]. Its values are stored.
type ChangeKind uint8

// The kinds of change.
const (
	Written      ChangeKind = iota + 1 // a key of a table got a record
	Deleted                            // a key of a table was removed
	Left                               // a record of a table with many was removed, or moved to another shard's row
	Expired                            // a key of a table ran out
	Truncated                          // a table was emptied
	Reloaded                           // a table's bucket was loaded again
	Reconfigured                       // the settings changed
	Requested                          // the row was asked for again
)

// Change is something that may alter rows. All the rows that it touches share it.
type Change struct {
	Kind ChangeKind
	// Table is a place among the view's tables, unless the change is to no table.
	Table int
	// Position is where the log has the change. It is zero for a change that is no record.
	Position record.Position
	// Stored is the change's time, in Unix nanoseconds. New settings have none.
	Stored int64

	key string
}

// Key returns the parts of the table's key that changed, or nil.
func (c *Change) Key() []string { return record.SplitKey([]byte(c.key)) }

// changedKeys gathers what the tables tell of their changes. Rows are touched afterwards, since
// touching them may spill the tables.
type changedKeys struct {
	text    []byte
	keys    []changedKey
	cleared bool
	table   int // that was cleared
}

// changedKey has places in [changedKeys.text].
type changedKey struct{ table, start, group, end int }

// note is [lookup.Config.OnChange].
func (c *changedKeys) note(table int, key, group []byte) {
	if n := len(c.keys); n > 0 { // a record that stays in its group is told of twice
		if last := c.keys[n-1]; last.table == table && bytes.Equal(key, c.text[last.start:last.group]) && bytes.Equal(group, c.text[last.group:last.end]) {
			return
		}
	}
	start := len(c.text)
	c.text = append(append(c.text, key...), group...)
	c.keys = append(c.keys, changedKey{table, start, start + len(key), len(c.text)})
}

// noteClear is [lookup.Config.OnClear].
func (c *changedKeys) noteClear(table int) { c.cleared, c.table = true, table }

func (c *changedKeys) takeClear() (table int, cleared bool) {
	cleared, c.cleared = c.cleared, false
	return c.table, cleared
}

func (c *changedKeys) len() int { return len(c.keys) }

func (c *changedKeys) at(i int) (table int, key, group []byte) {
	k := c.keys[i]
	return k.table, c.text[k.start:k.group], c.text[k.group:k.end]
}

func (c *changedKeys) reset() { c.text, c.keys = c.text[:0], c.keys[:0] }

package table

import (
	"bytes"
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
	"github.com/jetjoin/jetjoin/internal/record"
)

// children is an index from each parent to the keys of its entries. It has an entry for each version
// in a history, whose Sub is the key's order and then the version's time. A nil index does nothing.
type children struct {
	*sorted.Map
	sub []byte // scratch
}

func (c *children) subOf(e *Entry) []byte {
	c.sub = cold.AppendTime(record.AppendSortKey(c.sub[:0], e.Key), e.Time)
	return c.sub
}

func (c *children) add(e *Entry) {
	if c != nil && len(e.Parent) > 0 && !e.Removal() {
		c.Put(e.Parent, c.subOf(e), e.Key)
	}
}

func (c *children) remove(p packed) {
	if c == nil || p == nil {
		return
	}
	if e := p.unpack(); len(e.Parent) > 0 {
		c.Delete(e.Parent, c.subOf(&e))
	}
}

// replace is remove and then add, for two entries of one key.
func (c *children) replace(p packed, e *Entry) {
	if p != nil && !e.Removal() {
		if was := p.unpack(); was.Time == e.Time && bytes.Equal(was.Parent, e.Parent) {
			return
		}
	}
	c.remove(p)
	c.add(e)
}

// Children yields the entries that have a parent, in the order of their keys: see [record.AppendSortKey]. In a
// history they are the versions in force at a time. The loop must not change the table.
func (t *Table) Children(parent []byte, time int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var from []byte
		for child, found := t.children.Seek(parent, nil); found; child, found = t.children.Seek(parent, from) {
			var e Entry
			if t.history != nil {
				e, _ = t.At(child.Value, time)
			} else {
				t.Newest(child.Value, &e)
			}
			if !e.Removal() && bytes.Equal(e.Parent, parent) && !yield(e) {
				return
			}
			from = append(cold.AppendTime(append(from[:0], child.Sub[:len(child.Sub)-timeSize]...), never), 0)
		}
	}
}

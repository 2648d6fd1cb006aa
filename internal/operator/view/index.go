package view

import (
	"bytes"
	"iter"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
)

// index finds the rows that looked a table up by a key when they were last made, whether or not the table had
// the key. It leaves out lookups by the row's own key.
//
// A lookup is the table's number as a byte, and then the key. The map has it as a key, with the row's key as a sub.
type index struct {
	*sorted.Map

	// Scratch space.
	asked, stored []byte
	order         [][]byte
}

// pairCost is about what a lookup of one row takes in memory.
const pairCost = 80

func newIndex(space cold.Space) *index { return &index{Map: sorted.NewMap(space)} }

// lookers yields the keys of rows. The loop may spill the index.
func (x *index) lookers(table int, key []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if x.Len() == 0 {
			return
		}
		x.asked = append(append(x.asked[:0], byte(table)), key...)
		for e := range x.Of(x.asked) {
			if !yield(e.Sub) {
				return
			}
		}
	}
}

// lookupList is the lookups that making a row has taken.
type lookupList struct {
	text []byte
	ends []int
}

func (l *lookupList) reset() { l.text, l.ends = l.text[:0], l.ends[:0] }

func (l *lookupList) add(table int, key []byte) {
	l.text = append(append(l.text, byte(table)), key...)
	l.ends = append(l.ends, len(l.text))
}

// update replaces a row's lookups. was and the result have each different lookup after its length, in order.
func (x *index) update(rowKey []byte, was string, now *lookupList) string {
	x.order, x.stored = x.order[:0], x.stored[:0]
	start := 0
	for _, end := range now.ends {
		x.order, start = append(x.order, now.text[start:end]), end
	}
	slices.SortFunc(x.order, bytes.Compare)
	added := slices.CompactFunc(x.order, bytes.Equal)
	for _, l := range added {
		x.stored = records.AppendSized(x.stored, l)
	}
	if string(x.stored) == was {
		return was
	}
	for d := (decoder{rest: []byte(was)}); len(d.rest) > 0; {
		old := d.sized()
		for ; len(added) > 0 && bytes.Compare(added[0], old) < 0; added = added[1:] {
			x.Put(added[0], rowKey, nil)
		}
		if len(added) > 0 && bytes.Equal(added[0], old) {
			added = added[1:]
		} else {
			x.Delete(old, rowKey)
		}
	}
	for _, l := range added {
		x.Put(l, rowKey, nil)
	}
	return string(x.stored)
}

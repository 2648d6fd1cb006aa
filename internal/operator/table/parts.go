package table

import (
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
)

// This file treats a table as a whole: it spills it, empties it, and reads or restores all of it.

// open gives a table what its spaces have, and no hot part.
func (t *Table) open(options Options) {
	c := &common{options: options}
	*t = Table{common: c, keyOf: sorted.NewMap(noSpace), reserves: newReserves(c)}
	if options.Origins {
		t.keyOf = sorted.NewMap(c.space("origins"))
	}
	if options.Parents {
		c.children = &children{Map: sorted.NewMap(c.space("children"))}
	}
	if options.History {
		t.history = newHistory(c)
		t.entries = t.history
	} else {
		t.entries = newLatest(c)
	}
}

// HotSize implements [cold.Hot].
func (t *Table) HotSize() int64 {
	size := t.entries.HotSize() + t.keyOf.HotSize() + t.reserves.HotSize()
	if t.children != nil {
		size += t.children.HotSize()
	}
	return size
}

// Spill implements [cold.Hot]. Entries that the table has returned stay valid. The indexes spill
// with the entries, so that loading the hot entries builds exactly the indexes' hot part.
func (t *Table) Spill() {
	t.entries.Spill()
	t.keyOf.Spill()
	if t.reserves.Spill(); t.children != nil {
		t.children.Spill()
	}
}

// Clear removes every entry, and reports none to [Options.Changed].
func (t *Table) Clear() {
	t.entries.clearCold()
	t.reserves.byKey.Clear()
	t.clearIndexes()
	t.open(t.options)
}

func (t *Table) clearIndexes() {
	t.keyOf.Clear()
	if t.reserves.byOrigin.Clear(); t.children != nil {
		t.children.Clear()
	}
}

// Drain empties the table, and returns what [Table.All] would have yielded, which must be read once.
// The loop may load entries into this table, or into another that has its name, and have them spill.
func (t *Table) Drain() iter.Seq[Entry] {
	t.clearIndexes()
	old := *t
	old.entries.detach()
	old.reserves.byKey = old.reserves.byKey.Detach()
	t.open(t.options)
	return func(yield func(Entry) bool) {
		old.All()(yield)
		old.entries.clearCold()
		old.reserves.byKey.Clear()
	}
}

// All yields every entry, with a key's versions together, and then the reserves. The loop must not
// change the table, or have it spill.
func (t *Table) All() iter.Seq[Entry] {
	return chain(t.entries.all, t.reserves.hotEntries, t.reserves.coldEntries)
}

// Keys is like [Table.All], but yields each key once, and no reserves.
func (t *Table) Keys() iter.Seq[[]byte] { return t.entries.allKeys }

// Latest is like [Table.All], but yields only each key's entry or newest version.
func (t *Table) Latest() iter.Seq[Entry] {
	if t.history == nil {
		return t.entries.all
	}
	return func(yield func(Entry) bool) {
		for key := range t.history.allKeys {
			if e, found := t.newest(key); found && !yield(e) {
				return
			}
		}
	}
}

// Hot is like [Table.All] for the entries in memory, which a snapshot must have. It also returns their number.
func (t *Table) Hot() (_ iter.Seq[Entry], count int) {
	hot, _, _ := t.entries.size()
	return chain(t.entries.hotEntries, t.reserves.hotEntries), hot + t.reserves.byKey.HotLen()
}

// ColdState returns nil if every entry is in memory.
func (t *Table) ColdState() *ColdState {
	if _, spilled, _ := t.entries.size(); spilled == 0 && t.reserves.byKey.Len() == t.reserves.byKey.HotLen() {
		return nil
	}
	return new(t.state)
}

// RestoreCold completes a new table, once it has loaded what [Table.Hot] yielded, some of which may have
// spilled meanwhile. The state may be nil.
func (t *Table) RestoreCold(state *ColdState) {
	if state != nil {
		t.state = ColdState{Keys: state.Keys, Bytes: state.Bytes + t.state.Bytes, Rank: state.Rank}
	}
}

func chain(parts ...iter.Seq[Entry]) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, part := range parts {
			for e := range part {
				if !yield(e) {
					return
				}
			}
		}
	}
}

var _ cold.Hot = (*Table)(nil)

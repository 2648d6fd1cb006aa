// Package sorted has the ordered collections that operators build their indexes from: a [List] in
// memory, and a [Map] that has a cold part too.
package sorted

import (
	"bytes"
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// keyCost and entryCost are about what a key and an entry take in memory, besides their bytes.
const keyCost, entryCost = 96, 48

// Entry is a value of a [Map], with its place among the values of its key.
type Entry struct{ Sub, Value []byte }

// hotEntry is an [Entry] in one allocation.
type hotEntry struct {
	bytes   []byte
	subSize int
}

func newHotEntry(sub, value []byte) hotEntry {
	return hotEntry{append(append(make([]byte, 0, len(sub)+len(value)), sub...), value...), len(sub)}
}

func probe(sub []byte) hotEntry { return hotEntry{sub, len(sub)} }

func (e hotEntry) entry() Entry { return Entry{e.bytes[:e.subSize:e.subSize], e.bytes[e.subSize:]} }

func (e hotEntry) Compare(other hotEntry) int {
	return bytes.Compare(e.bytes[:e.subSize], other.bytes[:other.subSize])
}

// Map has for each key any number of values, which are told apart and ordered by their Sub. It is a [cold.Hot].
// The entries that it returns stay valid, and must not be changed.
type Map struct {
	// Due, if set, gives an entry that spills its [cold.Entry.Due].
	Due func(key []byte, e Entry) []byte

	hot      map[string]List[hotEntry]
	hotCount int
	hotSize  int64
	space    cold.Space
}

// NewMap returns a Map of the entries that a space has.
func NewMap(space cold.Space) *Map { return &Map{space: space} }

// Len is the number of entries.
func (m *Map) Len() int { return m.hotCount + m.space.Len() }

// Put sets the value of a key and sub.
func (m *Map) Put(key, sub, value []byte) {
	m.Delete(key, sub)
	if m.hot == nil {
		m.hot = map[string]List[hotEntry]{}
	}
	list := m.hot[string(key)]
	if list.Empty() {
		m.hotSize += int64(len(key) + keyCost)
	}
	list.Insert(newHotEntry(sub, value))
	m.hot[string(key)] = list
	m.hotCount++
	m.hotSize += int64(len(sub) + len(value) + entryCost)
}

// Delete removes the entry of a key and sub, and reports whether there was one.
func (m *Map) Delete(key, sub []byte) bool {
	list := m.hot[string(key)]
	e, found := list.Delete(probe(sub))
	if !found {
		return m.deleteCold(key, sub)
	}
	m.hotCount--
	if m.hotSize -= int64(len(e.bytes) + entryCost); list.Empty() {
		delete(m.hot, string(key))
		m.hotSize -= int64(len(key) + keyCost)
	} else {
		m.hot[string(key)] = list
	}
	return true
}

func (m *Map) deleteCold(key, sub []byte) bool {
	if m.space.Len() == 0 {
		return false
	}
	e, found := m.space.Seek(key, sub)
	if found = found && bytes.Equal(e.Sub, sub); found {
		m.space.Remove(e)
	}
	return found
}

// Get returns the value of a key and sub.
func (m *Map) Get(key, sub []byte) (value []byte, found bool) {
	if e, found := m.Seek(key, sub); found && bytes.Equal(e.Sub, sub) {
		return e.Value, true
	}
	return nil, false
}

// Seek returns a key's entry with the least Sub that is not below from.
func (m *Map) Seek(key, from []byte) (Entry, bool) {
	list := m.hot[string(key)]
	hot, found := list.Seek(probe(from))
	if m.space.Len() == 0 || found && hot.Compare(probe(from)) == 0 {
		return hot.entry(), found
	}
	if e, has := m.space.Seek(key, from); has && (!found || hot.Compare(probe(e.Sub)) > 0) {
		return newHotEntry(e.Sub, e.Value).entry(), true
	}
	return hot.entry(), found
}

// Of yields a key's entries in order. The loop may change the Map, and have it spill.
func (m *Map) Of(key []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var from []byte
		for e, found := m.Seek(key, nil); found && yield(e); e, found = m.Seek(key, from) {
			from = append(append(from[:0], e.Sub...), 0)
		}
	}
}

// Hot yields the entries that are in memory, which a snapshot must have, with their keys in no order.
func (m *Map) Hot(yield func(key []byte, e Entry) bool) {
	for key, list := range m.hot {
		for e := range list.All {
			if !yield([]byte(key), e.entry()) {
				return
			}
		}
	}
}

// Cold yields the other entries, in no order. Each is valid until the next use of the Map.
func (m *Map) Cold(yield func(key []byte, e Entry) bool) {
	for e := range m.space.All() {
		if !yield(e.Key, Entry{e.Sub, e.Value}) {
			return
		}
	}
}

// HotLen is the number of entries that Hot yields.
func (m *Map) HotLen() int { return m.hotCount }

// HotSize implements [cold.Hot].
func (m *Map) HotSize() int64 { return m.hotSize }

// Spill implements [cold.Hot].
func (m *Map) Spill() {
	for key, e := range m.Hot {
		spilled := cold.Entry{Key: key, Sub: e.Sub, Value: e.Value}
		if m.Due != nil {
			spilled.Due = m.Due(key, e)
		}
		m.space.Add(spilled)
	}
	m.dropHot()
}

// Clear removes every entry.
func (m *Map) Clear() {
	m.dropHot()
	m.space.Clear()
}

// Detach moves every entry to a new Map, which the caller must clear when it has read it.
func (m *Map) Detach() *Map {
	moved := *m
	moved.space = m.space.Detach()
	m.dropHot()
	return &moved
}

func (m *Map) dropHot() { m.hot, m.hotCount, m.hotSize = nil, 0, 0 }

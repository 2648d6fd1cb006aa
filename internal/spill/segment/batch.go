package segment

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// Batch gathers entries in memory, in any order, to write them as one segment.
type Batch struct {
	data    []byte // each entry's Key, and then its due after its length, and its value
	entries []batchEntry
}

type batchEntry struct {
	hash             uint64
	start, body, end uint32
	number           uint32
}

// Len is the number of entries.
func (b *Batch) Len() int { return len(b.entries) }

// Size is about how much memory the entries take.
func (b *Batch) Size() int { return len(b.data) + 32*len(b.entries) }

// Add copies an entry in.
func (b *Batch) Add(e *cold.Entry) {
	start := len(b.data)
	b.data = AppendKey(b.data, e.Key, e.Sub)
	body := len(b.data)
	b.data = append(appendSized(b.data, e.Due), e.Value...)
	b.entries = append(b.entries, batchEntry{hash: Key(b.data[start:]).hash(), start: uint32(start), body: uint32(body), end: uint32(len(b.data))})
}

func (b *Batch) key(e *batchEntry) Key { return b.data[e.start:e.body] }

func (b *Batch) dueAndValue(e *batchEntry) (due, value []byte) { return cutSized(b.data[e.body:e.end]) }

// Write writes the entries as a segment, and empties the batch.
func (b *Batch) Write(place Place) (*Segment, error) {
	defer func() { b.data, b.entries = b.data[:0], b.entries[:0] }()
	w, err := newWriter(place, len(b.entries))
	if err != nil {
		return nil, err
	}
	b.writeEntries(w)
	b.writeDues(w)
	return w.finish(place, nil)
}

// writeEntries leaves b.entries in the order of adding, which is mostly that of their dues, and so cheap to sort by due.
func (b *Batch) writeEntries(w *writer) {
	type hashed struct {
		hash  uint64
		index int
	}
	order := make([]hashed, len(b.entries))
	for i := range b.entries {
		order[i] = hashed{b.entries[i].hash, i}
	}
	slices.SortFunc(order, func(x, y hashed) int {
		if x.hash != y.hash {
			return cmp.Compare(x.hash, y.hash)
		}
		return bytes.Compare(b.key(&b.entries[x.index]), b.key(&b.entries[y.index]))
	})
	for _, h := range order {
		e := &b.entries[h.index]
		e.number = w.addEntry(b.key(e), b.data[e.body:e.end])
	}
	w.endEntries()
}

func (b *Batch) writeDues(w *writer) {
	b.entries = slices.DeleteFunc(b.entries, func(e batchEntry) bool { return b.data[e.body] == 0 })
	slices.SortFunc(b.entries, func(x, y batchEntry) int {
		dueX, _ := b.dueAndValue(&x)
		dueY, _ := b.dueAndValue(&y)
		return cmp.Or(bytes.Compare(dueX, dueY), cmp.Compare(x.number, y.number))
	})
	var key, pointer []byte
	for i := range b.entries {
		e := &b.entries[i]
		due, value := b.dueAndValue(e)
		key, pointer = appendDueKey(key[:0], due, e.number), appendDueValue(pointer[:0], b.key(e), value)
		w.addDue(key, pointer)
	}
}

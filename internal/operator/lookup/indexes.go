package lookup

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
)

// This file has the indexes of the rows that are first in their queue. An index has a row in its cold
// part exactly while the row is spilled, and names the row there by the key of its queue.

// A row is in several heaps at once, and knows its place in each.
const (
	byAge = iota
	byDeadline
	byDate
	heaps
)

// timeSize is the size of a time in the cold part, and placeSize that of a place.
const timeSize, placeSize = 8, 2 * 8

// place sorts rows by a number that each is added with, its order, and then by age.
type place struct{ order, number int64 }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.order, other.order), cmp.Compare(p.number, other.number))
}

func (p place) append(b []byte) []byte { return cold.AppendTime(cold.AppendTime(b, p.order), p.number) }

func placeAt(b []byte) place { return place{cold.Time(b), cold.Time(b[timeSize:])} }

// rowsByKey has, for each key of a table that rows wait for, those rows in order of date.
type rowsByKey struct {
	hot  map[string]sorted.List[placedRow]
	cold cold.Space
}

type placedRow struct {
	place
	row *Row
}

func (r placedRow) Compare(other placedRow) int { return r.compare(other.place) }

func (r *Row) byItsDate() placedRow { return placedRow{place{r.obstacle.date, r.number}, r} }

func newRowsByKey(store cold.Store, name string) rowsByKey {
	return rowsByKey{map[string]sorted.List[placedRow]{}, store.Space(name)}
}

func (m *rowsByKey) add(key string, row *Row) {
	rows := m.hot[key]
	rows.Insert(row.byItsDate())
	m.hot[key] = rows
}

func (m *rowsByKey) remove(key string, row *Row) {
	rows := m.hot[key]
	if rows.Delete(row.byItsDate()); rows.Empty() {
		delete(m.hot, key)
	} else {
		m.hot[key] = rows
	}
}

func (m *rowsByKey) removeCold(key string, row *Row) {
	sub := row.byItsDate().append(nil)
	if e, found := m.cold.Seek([]byte(key), sub); found && bytes.Equal(e.Sub, sub) {
		m.cold.Remove(e)
	}
}

// seek returns a key's first row that is not before a place. Of a spilled row it returns the place and the queue's key.
func (m *rowsByKey) seek(key []byte, from place) (next placedRow, queue []byte, found bool) {
	rows := m.hot[string(key)]
	if next, found = rows.Seek(placedRow{place: from}); m.cold.Len() == 0 {
		return next, nil, found
	}
	if e, has := m.cold.Seek(key, from.append(nil)); has && (!found || placeAt(e.Sub).compare(next.place) < 0) {
		return placedRow{place: placeAt(e.Sub)}, bytes.Clone(e.Value), true
	}
	return next, nil, found
}

func (m *rowsByKey) spill() {
	for key, rows := range m.hot {
		for r := range rows.All {
			m.cold.Add(cold.Entry{Key: []byte(key), Sub: r.append(nil), Value: []byte(r.row.queue.key)})
		}
	}
	m.hot = map[string]sorted.List[placedRow]{}
}

// rowOrder has rows in order of their place, which in the cold part is the start of their Due.
type rowOrder struct {
	hot  rowHeap
	cold cold.Space
}

func newRowOrder(which int, store cold.Store, name string) rowOrder {
	return rowOrder{rowHeap{which: which}, store.Space(name)}
}

// coldFirst returns the Due of the first row, or nil unless that row has spilled.
func (o *rowOrder) coldFirst() []byte {
	due := o.cold.FirstDue()
	if due != nil && o.hot.Len() > 0 && o.hot.first().placeBy(o.hot.which).compare(placeAt(due)) < 0 {
		return nil
	}
	return due
}

// least returns the order of the first row. It finds no spilled row once the cold part has failed.
func (w *WaitingRows) least(o *rowOrder) (order int64, found bool) {
	if due := o.coldFirst(); due != nil {
		return cold.Time(due), w.tables.cold.Err() == nil
	}
	if o.hot.Len() == 0 {
		return 0, false
	}
	return o.hot.first().order(o.hot.which), true
}

// first returns the first row, or nil.
func (w *WaitingRows) first(o *rowOrder) *Row {
	if o.coldFirst() == nil && o.hot.Len() > 0 {
		return o.hot.first()
	}
	if e, found := o.cold.First(); found {
		if q := w.queueOf(bytes.Clone(e.Key)); q != nil {
			return q.first
		}
	}
	return nil
}

func (o *rowOrder) removeCold(row *Row) {
	if e, found := o.cold.Get([]byte(row.queue.key)); found {
		o.cold.Remove(e)
	}
}

func (o *rowOrder) spill() {
	for _, row := range o.hot.rows {
		o.cold.Add(cold.Entry{Key: []byte(row.queue.key), Due: row.placeBy(o.hot.which).append(nil)})
	}
	o.hot.rows = nil
}

type heapPlace struct {
	order int64
	index int
}

// rowHeap is the hot part of a rowOrder.
type rowHeap struct {
	which int
	rows  []*Row
}

func (r *Row) placeBy(which int) place { return place{r.order(which), r.number} }

func (r *Row) order(which int) int64 { return r.places[which].order }

func (h *rowHeap) first() *Row { return h.rows[0] }

func (h *rowHeap) add(row *Row, order int64) {
	row.places[h.which] = heapPlace{order, len(h.rows)}
	heap.Push(h, row)
}

func (h *rowHeap) remove(row *Row) { heap.Remove(h, row.places[h.which].index) }

func (h *rowHeap) Len() int { return len(h.rows) }
func (h *rowHeap) Less(i, j int) bool {
	return h.rows[i].placeBy(h.which).compare(h.rows[j].placeBy(h.which)) < 0
}

func (h *rowHeap) Push(row any) { h.rows = append(h.rows, row.(*Row)) }

func (h *rowHeap) Swap(i, j int) {
	h.rows[i], h.rows[j] = h.rows[j], h.rows[i]
	h.rows[i].places[h.which].index, h.rows[j].places[h.which].index = i, j
}

func (h *rowHeap) Pop() any {
	h.rows = slices.Delete(h.rows, len(h.rows)-1, len(h.rows))
	return nil
}

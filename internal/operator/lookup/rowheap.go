package lookup

import (
	"cmp"
	"container/heap"
	"slices"
)

// A row with an obstacle is in several heaps at once, and knows its place in each.
const (
	byDeadline = iota
	byKey
	byDate
	heaps
)

type heapPlace struct {
	order int64
	index int
}

// rowHeap sorts rows by a number that each is added with, its order, and then by age.
type rowHeap struct {
	which int
	rows  []*Row
}

// rowsByKey has a heap of rows for each key of a table that rows wait for.
type rowsByKey map[string]*rowHeap

func (m rowsByKey) add(key string, row *Row, order int64) {
	if m[key] == nil {
		m[key] = &rowHeap{which: byKey}
	}
	m[key].add(row, order)
}

func (m rowsByKey) remove(key string, row *Row) {
	if m[key].remove(row); m[key].Len() == 0 {
		delete(m, key)
	}
}

// upTo is [rowHeap.upTo] for one key.
func (m rowsByKey) upTo(key []byte, order int64) []*Row {
	if rows := m[string(key)]; rows != nil {
		return rows.upTo(order)
	}
	return nil
}

func (r *Row) order(which int) int64 { return r.places[which].order }

func (h *rowHeap) compare(a, b *Row) int {
	return cmp.Or(cmp.Compare(a.order(h.which), b.order(h.which)), cmp.Compare(a.number, b.number))
}

func (h *rowHeap) first() *Row { return h.rows[0] }

// upTo returns the rows whose order is at most the given one, oldest first. It looks at few other rows.
func (h *rowHeap) upTo(order int64) (rows []*Row) {
	var visit func(i int)
	visit = func(i int) {
		if i < len(h.rows) && h.rows[i].order(h.which) <= order {
			rows = append(rows, h.rows[i])
			visit(2*i + 1)
			visit(2*i + 2)
		}
	}
	visit(0)
	slices.SortFunc(rows, func(a, b *Row) int { return cmp.Compare(a.number, b.number) })
	return rows
}

func (h *rowHeap) add(row *Row, order int64) {
	row.places[h.which] = heapPlace{order, len(h.rows)}
	heap.Push(h, row)
}

func (h *rowHeap) remove(row *Row) { heap.Remove(h, row.places[h.which].index) }

func (h *rowHeap) Len() int           { return len(h.rows) }
func (h *rowHeap) Less(i, j int) bool { return h.compare(h.rows[i], h.rows[j]) < 0 }
func (h *rowHeap) Push(row any)       { h.rows = append(h.rows, row.(*Row)) }

func (h *rowHeap) Swap(i, j int) {
	h.rows[i], h.rows[j] = h.rows[j], h.rows[i]
	h.rows[i].places[h.which].index, h.rows[j].places[h.which].index = i, j
}

func (h *rowHeap) Pop() any {
	h.rows = slices.Delete(h.rows, len(h.rows)-1, len(h.rows))
	return nil
}

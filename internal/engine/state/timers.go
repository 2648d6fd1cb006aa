package state

import "slices"

// timers orders waiting records by deadline. It is a binary heap, written out
// because container/heap allocates for each entry.
//
// A record that leaves early is not searched for: its timer stays behind, and
// is recognised as stale when it comes up or when the heap is swept.
type timers struct {
	store *store
	kind  flags // onHold if its deadlines are in the log's time, else zero
	heap  []timer
}

type timer struct {
	deadline int64
	order    uint64 // the record's sequence, plus goesLast
	index    uint32
	record   ref
}

// goesLast puts a timer after the others of its deadline.
const goesLast = 1 << 63

func (t *timer) before(u *timer) bool {
	switch {
	case t.deadline != u.deadline:
		return t.deadline < u.deadline
	case t.order != u.order:
		return t.order < u.order
	default:
		return t.index < u.index
	}
}

func (ts *timers) stale(t timer) bool {
	rec := ts.store.slot(t.record)
	return rec.deadline != t.deadline || rec.flags&onHold != ts.kind || rec.seq != t.order&^goesLast || rec.index != t.index
}

// set gives r a deadline, in place of any it had.
func (ts *timers) set(r ref, deadline int64, last bool) {
	if len(ts.heap) > 2*ts.store.count+64 {
		ts.sweep()
	}
	rec := ts.store.slot(r)
	rec.deadline, rec.flags = deadline, rec.flags&^onHold|ts.kind
	t := timer{deadline, rec.seq, rec.index, r}
	if last {
		t.order |= goesLast
	}
	ts.heap = append(ts.heap, t)
	for i := len(ts.heap) - 1; i > 0 && t.before(&ts.heap[(i-1)/2]); i = (i - 1) / 2 {
		ts.heap[i], ts.heap[(i-1)/2] = ts.heap[(i-1)/2], t
	}
}

// due returns the record with the earliest deadline if that is before now, or
// none. It returns the same one until that is removed or set anew.
func (ts *timers) due(now int64) ref {
	for len(ts.heap) > 0 && ts.heap[0].deadline < now {
		if !ts.stale(ts.heap[0]) {
			return ts.heap[0].record
		}
		last := len(ts.heap) - 1
		ts.heap[0], ts.heap = ts.heap[last], ts.heap[:last]
		ts.sink(0)
	}
	return none
}

func (ts *timers) sweep() {
	ts.heap = slices.DeleteFunc(ts.heap, ts.stale)
	for i := len(ts.heap)/2 - 1; i >= 0; i-- {
		ts.sink(i)
	}
}

func (ts *timers) sink(i int) {
	for h := ts.heap; ; {
		child := 2*i + 1
		if child+1 < len(h) && h[child+1].before(&h[child]) {
			child++
		}
		if child >= len(h) || !h[child].before(&h[i]) {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}

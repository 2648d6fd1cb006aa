package records

import "github.com/jetjoin/jetjoin/internal/operator/clock"

// Timers orders waiting records by deadline. A source's deadlines mostly come in order,
// and then go into the source's queue. Deadlines out of order go into a heap.
//
// A record that leaves early is not searched for: its timer stays behind, and
// is recognised as stale when it comes up or when all timers are swept.
type Timers struct {
	store  *Store
	kind   Flags // OnHold if the deadlines are in the log's time, else zero
	queues []timerQueue
	heap   timerHeap
	count  int
	// soonest is the earliest deadline, stale or not, or forever.
	soonest int64
}

func newTimers(s *Store, kind Flags, sources int) Timers {
	return Timers{store: s, kind: kind, queues: make([]timerQueue, sources), soonest: clock.Forever}
}

func (ts *Timers) stale(t *timer) bool {
	rec := ts.store.Slot(t.record)
	return rec.Deadline != t.deadline || rec.Flags&OnHold != ts.kind || rec.Seq != t.order&^goesLast || rec.Index != t.index
}

// set gives r a deadline, in place of any it had.
func (ts *Timers) set(r Ref, deadline int64, last bool) {
	if ts.count > 2*ts.store.count+64 {
		ts.sweep()
	}
	rec := ts.store.Slot(r)
	rec.Deadline, rec.Flags = deadline, rec.Flags&^OnHold|ts.kind
	t := timer{deadline, rec.Seq, rec.Index, r}
	if last {
		t.order |= goesLast
	}
	if !ts.queues[rec.Source].push(t) {
		ts.heap.push(t)
	}
	ts.count, ts.soonest = ts.count+1, min(ts.soonest, deadline)
}

// Due returns the record with the earliest deadline if that deadline is before now, or
// None. It returns the same record until that record is released or given a new deadline.
func (ts *Timers) Due(now int64) Ref {
	if ts.soonest >= now {
		return None
	}
	return ts.search(now)
}

// Soonest returns a time that no deadline is before, and false if there is surely no deadline.
// It is cheaper than Due, and may be the deadline of a record that has left.
func (ts *Timers) Soonest() (int64, bool) { return ts.soonest, ts.count > 0 }

func (ts *Timers) search(now int64) Ref {
	for {
		t, queue := ts.first()
		if ts.soonest = t.deadline; t.deadline >= now {
			return None
		} else if !ts.stale(t) {
			return t.record
		}
		if ts.count--; queue != nil {
			queue.head++
		} else {
			ts.heap.pop()
		}
	}
}

// noTimer comes after all others.
var noTimer = timer{deadline: clock.Forever}

// first returns the earliest timer, and its queue unless it is in the heap.
func (ts *Timers) first() (t *timer, in *timerQueue) {
	if t = &noTimer; len(ts.heap) > 0 {
		t = &ts.heap[0]
	}
	for i := range ts.queues {
		if q := &ts.queues[i]; q.head < len(q.timers) && q.timers[q.head].before(*t) {
			t, in = &q.timers[q.head], q
		}
	}
	return t, in
}

func (ts *Timers) sweep() {
	ts.heap = ts.appendLive(ts.heap[:0], ts.heap)
	ts.heap.order()
	ts.count = len(ts.heap)
	for i := range ts.queues {
		q := &ts.queues[i]
		q.timers, q.head = ts.appendLive(q.timers[:0], q.timers[q.head:]), 0
		ts.count += len(q.timers)
	}
	t, _ := ts.first()
	ts.soonest = t.deadline
}

func (ts *Timers) appendLive(dst, timers []timer) []timer {
	for i := range timers {
		if !ts.stale(&timers[i]) {
			dst = append(dst, timers[i])
		}
	}
	return dst
}

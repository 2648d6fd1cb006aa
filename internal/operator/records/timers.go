package records

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// Timers orders waiting records by deadline. A source's deadlines mostly come in order,
// and then go into the source's queue. Deadlines out of order go into a heap.
//
// A record that leaves early is not searched for: its timer stays behind, and
// is recognised as stale when it comes up or when all timers are swept.
type Timers struct {
	owner  *Waiting
	store  *Store
	kind   Flags // OnHold if the deadlines are in the log's time, else zero
	queues []timerQueue
	heap   timerHeap
	count  int
	// soonest is the earliest deadline, stale or not, or forever.
	soonest int64

	// space has the records that have spilled. coldFirst is the earliest of their timers,
	// and coldStored is when that timer's record was stored.
	space      cold.Space
	coldFirst  timer
	coldStored int64
}

func newTimers(w *Waiting, kind Flags, space cold.Space) Timers {
	ts := Timers{owner: w, store: &w.Store, kind: kind, queues: make([]timerQueue, len(w.trees)), soonest: clock.Forever, space: space}
	ts.readColdFirst()
	return ts
}

func (ts *Timers) anyCold() bool { return ts.coldFirst != noTimer }

func (ts *Timers) stale(t *timer) bool {
	rec := ts.store.Slot(t.record)
	return rec.Deadline != t.deadline || rec.Flags&OnHold != ts.kind || rec.Seq != t.order&^goesLast || rec.Index != t.index
}

// set gives r a deadline, in place of any it had.
func (ts *Timers) set(r Ref, deadline int64) {
	if ts.count > 2*ts.store.count+64 {
		ts.sweep()
	}
	rec := ts.store.Slot(r)
	rec.Deadline, rec.Flags = deadline, rec.Flags&^OnHold|ts.kind
	if t := timerOf(rec, r, ts.owner.dueLast); !ts.queues[rec.Source].push(t) {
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
func (ts *Timers) Soonest() (int64, bool) { return ts.soonest, ts.count > 0 || ts.anyCold() }

// Next returns the earliest deadline, and false if there is none. Unlike Due, it brings no record to memory.
func (ts *Timers) Next() (int64, bool) {
	ts.soonest = min(ts.firstLive(clock.Forever).deadline, ts.coldFirst.deadline)
	return ts.soonest, ts.soonest != clock.Forever
}

func (ts *Timers) search(now int64) Ref {
	t := ts.firstLive(now)
	for ts.coldFirst.deadline < now && ts.coldFirst.before(*t) {
		ts.owner.thawFirst(ts)
		t = ts.firstLive(now)
	}
	if ts.soonest = min(t.deadline, ts.coldFirst.deadline); t.deadline >= now {
		return None
	}
	return t.record
}

// firstLive returns the earliest timer in memory. That timer is not stale if its deadline is before now.
func (ts *Timers) firstLive(now int64) *timer {
	for {
		t, queue := ts.first()
		if t.deadline >= now || !ts.stale(t) {
			return t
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
	ts.soonest = min(t.deadline, ts.coldFirst.deadline)
}

func (ts *Timers) appendLive(dst, timers []timer) []timer {
	for i := range timers {
		if !ts.stale(&timers[i]) {
			dst = append(dst, timers[i])
		}
	}
	return dst
}

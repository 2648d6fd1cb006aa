package match

// timers orders waiting records by deadline. A source's deadlines mostly come in order,
// and those go into its queue. The others go into a heap.
//
// A record that leaves early is not searched for: its timer stays behind, and
// is recognised as stale when it comes up or when all are swept.
type timers struct {
	store  *store
	kind   flags // onHold if its deadlines are in the log's time, else zero
	queues []timerQueue
	heap   timerHeap
	count  int
	// soonest is the earliest deadline, stale or not, or forever.
	soonest int64
}

func newTimers(s *store, kind flags, sources int) timers {
	return timers{store: s, kind: kind, queues: make([]timerQueue, sources), soonest: forever}
}

func (ts *timers) stale(t *timer) bool {
	rec := ts.store.slot(t.record)
	return rec.deadline != t.deadline || rec.flags&onHold != ts.kind || rec.seq != t.order&^goesLast || rec.index != t.index
}

// set gives r a deadline, in place of any it had.
func (ts *timers) set(r ref, deadline int64, last bool) {
	if ts.count > 2*ts.store.count+64 {
		ts.sweep()
	}
	rec := ts.store.slot(r)
	rec.deadline, rec.flags = deadline, rec.flags&^onHold|ts.kind
	t := timer{deadline, rec.seq, rec.index, r}
	if last {
		t.order |= goesLast
	}
	if !ts.queues[rec.source].push(t) {
		ts.heap.push(t)
	}
	ts.count, ts.soonest = ts.count+1, min(ts.soonest, deadline)
}

// due returns the record with the earliest deadline if that is before now, or
// none. It returns the same one until that is removed or set anew.
func (ts *timers) due(now int64) ref {
	if ts.soonest >= now {
		return none
	}
	return ts.search(now)
}

func (ts *timers) search(now int64) ref {
	for {
		t, queue := ts.first()
		if ts.soonest = t.deadline; t.deadline >= now {
			return none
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
var noTimer = timer{deadline: forever}

// first returns the earliest timer, and its queue unless it is in the heap.
func (ts *timers) first() (t *timer, in *timerQueue) {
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

func (ts *timers) sweep() {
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

func (ts *timers) appendLive(dst, timers []timer) []timer {
	for i := range timers {
		if !ts.stale(&timers[i]) {
			dst = append(dst, timers[i])
		}
	}
	return dst
}

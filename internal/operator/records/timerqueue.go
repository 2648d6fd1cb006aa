package records

type timer struct {
	deadline int64
	order    uint64 // the record's sequence, plus goesLast
	index    uint32
	record   Ref
}

// goesLast puts a timer after the others of its deadline.
const goesLast = 1 << 63

func timerOf(rec *Slot, r Ref, dueLast SourceSet) timer {
	if dueLast.Has(int(rec.Source)) {
		return timer{rec.Deadline, rec.Seq | goesLast, rec.Index, r}
	}
	return timer{rec.Deadline, rec.Seq, rec.Index, r}
}

func (t timer) before(u timer) bool {
	switch {
	case t.deadline != u.deadline:
		return t.deadline < u.deadline
	case t.order != u.order:
		return t.order < u.order
	default:
		return t.index < u.index
	}
}

// timerQueue has timers in order. Those before head have been taken out.
type timerQueue struct {
	timers []timer
	head   int
}

// push refuses a timer that is out of order.
func (q *timerQueue) push(t timer) bool {
	n := len(q.timers)
	if q.head < n && t.before(q.timers[n-1]) {
		return false
	}
	if n == cap(q.timers) && q.head > n/4 {
		q.timers, q.head = append(q.timers[:0], q.timers[q.head:]...), 0
	}
	q.timers = append(q.timers, t)
	return true
}

// timerHeap is a binary heap, written out because container/heap allocates for each entry.
type timerHeap []timer

func (h *timerHeap) push(t timer) {
	*h = append(*h, t)
	for ts, i := *h, len(*h)-1; i > 0 && t.before(ts[(i-1)/2]); i = (i - 1) / 2 {
		ts[i], ts[(i-1)/2] = ts[(i-1)/2], t
	}
}

func (h *timerHeap) pop() {
	last := len(*h) - 1
	(*h)[0], *h = (*h)[last], (*h)[:last]
	h.sink(0)
}

// order makes a heap of timers in any order.
func (h timerHeap) order() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

func (h timerHeap) sink(i int) {
	for {
		child := 2*i + 1
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if child >= len(h) || !h[child].before(h[i]) {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}

package window

import (
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/parse/wire"
	"github.com/jetjoin/jetjoin/internal/record/expr"
)

// group is all that a shard has of one key. It is hot or cold as a whole.
type group struct {
	key  string
	bare uint64 // see [record.WindowRow]
	// number orders the groups that are due at one time.
	number uint64

	slices []slice // in order of time
	// next is the first window that has records and that the clock has not closed. Sessions do not use it.
	next int64
	// queue has the windows that are due a row at a log time, soonest first: those that are held because they
	// came late and, with updates, those that have changed. It may have entries that no longer apply.
	queue []appointment
	// queued has the entries of queue that still apply, in order of window. Sessions do not use it.
	queued []appointment
	// decided has the windows that have closed, for as long as a late record may ask. It is in order.
	decided []run

	open int   // how many windows are yet to close
	cost int64 // of the slices

	due   [timers]int64
	armed [timers]int64 // when the group stands in each hot heap, which may be before it is due
	// counted is what the totals of [groups] have of the group.
	counted totals
}

// slice has the running values of the records that are in the same windows.
type slice struct {
	// first and last are the numbers of those windows. In a session they are the times of its first and last record.
	first, last int64
	// hold is the log time until which a session that came late is held, or zero.
	hold   int64
	values []expr.Running // by fold
	// cost is what the slice counts against max_waiting. It is kept and not worked out, so that it is the same
	// in the hot part and the cold after a change of the folds.
	cost int64
}

// appointment is a log time at which a window is due a row. A session is named by a time in it.
type appointment struct{ window, at int64 }

// run is the windows from first to last, or one session, which are remembered until a log time.
type run struct{ first, last, until int64 }

func newGroup(key string, number uint64) *group {
	g := &group{key: key, number: number, next: clock.Forever}
	for t := range timers {
		g.due[t], g.armed[t] = clock.Forever, clock.Forever
	}
	return g
}

// disarm makes the group's entries in the heaps void.
func (g *group) disarm() {
	for t := range timers {
		g.armed[t] = clock.Forever
	}
}

func (g *group) isEmpty() bool { return len(g.slices)+len(g.queue)+len(g.decided) == 0 }

// size is about how many bytes of memory the group takes.
func (g *group) size() int64 {
	const own, perEntry = 400, 32
	return int64(own+len(g.key)+perEntry*(len(g.queue)+len(g.decided))) + g.cost
}

// firstSliceFrom returns the place of the first slice whose last is at least n.
func (g *group) firstSliceFrom(n int64) int {
	if end := len(g.slices); end == 0 || g.slices[end-1].last < n { // most records are the newest
		return end
	} else if end == 1 || g.slices[end-2].last < n {
		return end - 1
	}
	i, _ := slices.BinarySearchFunc(g.slices, n, func(s slice, n int64) int { return cmp.Compare(s.last, n) })
	return i
}

// slicesBetween returns the slices that overlap the stretch from first to last, and the place of the first of them.
func (g *group) slicesBetween(first, last int64) (_ []slice, place int) {
	place = g.firstSliceFrom(first)
	end := place
	for end < len(g.slices) && g.slices[end].first <= last {
		end++
	}
	return g.slices[place:end], place
}

func (g *group) insertSlice(place int, s slice) *slice {
	g.slices, g.cost = slices.Insert(g.slices, place, s), g.cost+s.cost
	return &g.slices[place]
}

func (g *group) removeSlice(place int) {
	g.cost -= g.slices[place].cost
	g.slices = without(g.slices, place)
}

// without is slices.Delete for one element, which takes no time for the first.
func without[E any](list []E, place int) []E {
	switch {
	case len(list) == 1:
		return nil
	case place == 0:
		clear(list[:1])
		return list[1:]
	}
	return slices.Delete(list, place, place+1)
}

// appoint adds a window to the queue, no sooner than the windows that are there already.
func (g *group) appoint(window, at int64) appointment {
	if n := len(g.queue); n > 0 {
		at = max(at, g.queue[n-1].at)
	}
	g.queue = append(g.queue, appointment{window, at})
	return appointment{window, at}
}

// findQueued returns the place that a window has in queued, or would have.
func (g *group) findQueued(window int64) (place int, found bool) {
	return slices.BinarySearchFunc(g.queued, window, func(a appointment, window int64) int { return cmp.Compare(a.window, window) })
}

// findDecided returns the place of the first run that reaches first, and whether it starts by last.
func (g *group) findDecided(first, last int64) (place int, overlaps bool) {
	place, _ = slices.BinarySearchFunc(g.decided, first, func(r run, first int64) int { return cmp.Compare(r.last, first) })
	return place, place < len(g.decided) && g.decided[place].first <= last
}

// swapForever exchanges [clock.Forever] and zero, so that a time which is not set is stored in one byte and not in ten.
func swapForever(n int64) int64 {
	if n == 0 || n == clock.Forever {
		return clock.Forever - n
	}
	return n
}

// appendTo appends the group's stored form.
func (g *group) appendTo(dst []byte, f *folds) []byte {
	dst = wire.AppendInts(wire.AppendBytes(dst, g.key), int64(g.bare), int64(g.number), swapForever(g.next), int64(g.open))
	for _, at := range g.due {
		dst = wire.AppendInts(dst, swapForever(at))
	}
	dst = wire.AppendInts(dst, int64(len(g.slices)))
	for i := range g.slices {
		s := &g.slices[i]
		dst = f.appendValues(wire.AppendInts(dst, s.first, s.last, s.hold, s.cost), s.values)
	}
	for _, list := range [...][]appointment{g.queue, g.queued} {
		dst = wire.AppendInts(dst, int64(len(list)))
		for _, a := range list {
			dst = wire.AppendInts(dst, a.window, a.at)
		}
	}
	dst = wire.AppendInts(dst, int64(len(g.decided)))
	for _, r := range g.decided {
		dst = wire.AppendInts(dst, r.first, r.last, r.until)
	}
	return dst
}

// readGroup is the reverse of [group.appendTo]. It returns nil for malformed input.
func readGroup(stored []byte, f *folds) *group {
	in := wire.NewReader(stored)
	g := newGroup(string(in.Bytes()), 0)
	g.bare, g.number, g.next, g.open = uint64(in.Int()), uint64(in.Int()), swapForever(in.Int()), int(in.Int())
	for t := range timers {
		g.due[t] = swapForever(in.Int())
	}
	for range in.Count() {
		g.insertSlice(len(g.slices), slice{first: in.Int(), last: in.Int(), hold: in.Int(), cost: in.Int(), values: f.readValues(in)})
	}
	for _, list := range [...]*[]appointment{&g.queue, &g.queued} {
		for range in.Count() {
			*list = append(*list, appointment{in.Int(), in.Int()})
		}
	}
	for range in.Count() {
		g.decided = append(g.decided, run{in.Int(), in.Int(), in.Int()})
	}
	if !in.Done() {
		return nil
	}
	g.counted = totalsOf(g)
	return g
}

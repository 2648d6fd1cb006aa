package window

import (
	"iter"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
)

// fixed is the shape of windows that have a size, whether back to back or overlapping.
//
// A window that a record opens behind the clock is held for a while in log time, since other late records may
// follow. Once a window has closed, a late record is refused. With updates nothing is held or refused:
// a closed window keeps its slices, and a late record revises it.
type fixed struct {
	shapeParts
	*grid
	updates int64
}

func (f *fixed) add(g *group, a arrival) *refusal {
	first, last := f.windowsOf(a.Time)
	firstOpen, shut := first, 0
	if a.Time < f.clock.Now {
		firstOpen = min(max(first, f.firstAfter(f.clock.Now)), last+1)
		for window := first; window < firstOpen; window++ {
			if f.isShut(g, window) {
				shut++
			}
		}
	}
	// A record that is being retried may have been added to its other windows the first time.
	others := int(last-first+1) - shut
	if others == 0 || shut > 0 && a.retried {
		return lateRefusal(a.Time, "its window had closed")
	}

	place := g.firstSliceFrom(last)
	for place < len(g.slices) && g.slices[place].last == last && g.slices[place].first < first {
		place++
	}
	var s *slice
	if place < len(g.slices) && g.slices[place].last == last && g.slices[place].first == first {
		s = &g.slices[place]
	}
	if refused := f.admit(g, s, a, first, last); refused != nil {
		return refused
	}
	if s == nil {
		s = g.insertSlice(place, f.folds.newSlice(first, last))
		f.noteOpened(g, place, firstOpen)
	}
	a.addTo(g, s)

	if f.updates > 0 {
		f.queue(g, first, last, f.updates)
	} else if first < firstOpen {
		g.open += f.queue(g, first, firstOpen-1, f.hold)
	}
	if shut > 0 {
		return lateRefusal(a.Time, "%d of its windows had closed. It counts in the other %s", shut, english.Plural(others, "window", ""))
	}
	return nil
}

// isShut reports whether a window that has ended takes no more records.
func (f *fixed) isShut(g *group, window int64) bool {
	if _, queued := g.findQueued(window); queued {
		return false
	}
	_, decided := g.findDecided(window, window)
	return decided && f.updates == 0 || f.end(window) <= f.groups.Forgotten
}

// admit returns why a record cannot be added to the windows from first to last. s is its slice, or nil.
func (f *fixed) admit(g *group, s *slice, a arrival, first, last int64) *refusal {
	if refused := f.refuseIfFull(s == nil); refused != nil {
		return refused
	}
	if s != nil && !a.isNewKindTo(s) {
		return a.admits(s)
	}
	sharers, _ := g.slicesBetween(first, last)
	for i := range sharers {
		if refused := a.admits(&sharers[i]); refused != nil {
			return refused
		}
	}
	return nil
}

// noteOpened counts the windows, from firstOpen on, in which the slice at a place is the only one.
func (f *fixed) noteOpened(g *group, place int, firstOpen int64) {
	from, to := firstOpen, g.slices[place].last
	if from <= to && from < g.next {
		f.setNext(g, from)
	}
	if place > 0 {
		from = max(from, g.slices[place-1].last+1)
	}
	if place+1 < len(g.slices) {
		to = min(to, g.slices[place+1].first-1)
	}
	g.open += int(max(to-from+1, 0))
}

func (f *fixed) setNext(g *group, window int64) {
	if g.next, g.due[closeTimer] = window, clock.Forever; window != clock.Forever {
		g.due[closeTimer] = f.end(window)
	}
}

// queue gives the windows from first to last a row after a wait, and returns how many were not due one already.
func (f *fixed) queue(g *group, first, last, wait int64) (added int) {
	place, _ := g.findQueued(first)
	if end := place + int(last-first); end < len(g.queued) && g.queued[end].window == last {
		return 0
	}
	for window := first; window <= last; window++ {
		if place, queued := g.findQueued(window); !queued && (f.end(window) > f.clock.Now || !f.isShut(g, window)) {
			g.queued = slices.Insert(g.queued, place, g.appoint(window, f.fromNow(wait)))
			added++
		}
	}
	return added
}

func (f *fixed) close(g *group) {
	window := g.next
	if place, queued := g.findQueued(window); queued {
		g.queued = without(g.queued, place)
	}
	g.open--
	f.setNext(g, windowAfter(g, window))
	f.decide(g, window)
}

// windowAfter returns the next window that has records, or [clock.Forever].
func windowAfter(g *group, window int64) int64 {
	if place := g.firstSliceFrom(window + 1); place < len(g.slices) {
		return max(window+1, g.slices[place].first)
	}
	return clock.Forever
}

func (f *fixed) keepAppointment(g *group) {
	due := g.queue[0]
	g.queue = without(g.queue, 0)
	place, queued := g.findQueued(due.window)
	if !queued || g.queued[place] != due {
		return
	}
	if g.queued = without(g.queued, place); f.updates == 0 {
		g.open--
	}
	if f.end(due.window) <= f.clock.Now {
		f.decide(g, due.window)
	} else {
		f.rows.make(g, f.extent(g, due.window), false)
	}
}

// decide gives a window that has ended its row, and remembers that it has.
func (f *fixed) decide(g *group, window int64) {
	f.rows.make(g, f.extent(g, window), true)
	switch place, known := g.findDecided(window, window); {
	case known || !f.remembers():
	case f.updates == 0 && place > 0 && g.decided[place-1].last == window-1:
		g.decided[place-1].last, g.decided[place-1].until = window, f.fromNow(f.keep)
	default:
		g.decided = slices.Insert(g.decided, place, run{window, window, f.fromNow(f.keep)})
	}
	f.dropSpentSlices(g)
}

func (f *fixed) forget(g *group) {
	f.groups.Forgotten = max(f.groups.Forgotten, f.end(g.decided[0].last))
	g.decided = without(g.decided, 0)
	f.dropSpentSlices(g)
}

// dropSpentSlices lets go of the oldest slices, as far as no row can need them.
func (f *fixed) dropSpentSlices(g *group) {
	revisable := f.updates > 0 && f.remembers()
	for len(g.slices) > 0 {
		last := g.slices[0].last
		if last >= g.next || len(g.queued) > 0 && g.queued[0].window <= last || revisable && f.end(last) > f.groups.Forgotten {
			return
		}
		g.removeSlice(0)
	}
}

func (f *fixed) extent(g *group, window int64) extent {
	own, _ := g.slicesBetween(window, window)
	return extent{start: f.start(window), end: f.end(window), slices: own}
}

func (f *fixed) open(g *group) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		for i := 0; i < len(g.queued) && f.updates == 0; i++ {
			held := f.extent(g, g.queued[i].window)
			if held.hold = g.queued[i].at; !yield(held) {
				return
			}
		}
		for window := g.next; window != clock.Forever && yield(f.extent(g, window)); {
			window = windowAfter(g, window)
		}
	}
}

func (f *fixed) earliestTime(after int64) int64 { return f.start(f.firstAfter(after)) }

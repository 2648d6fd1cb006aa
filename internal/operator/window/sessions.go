package window

import (
	"iter"
	"slices"
	"sort"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
)

// sessions is the shape of windows that end after a gap. Each session is one slice.
//
// A session that ends behind the clock is held for a while in log time, since other late records may follow.
// A late record that belongs to a closed session is refused.
type sessions struct {
	shapeParts
	gap int64
	// showsEarlyTimes says that a row can have a time from before its last record, by which another join may date it.
	showsEarlyTimes bool
}

func (s *sessions) add(g *group, a arrival) *refusal {
	from, to := a.Time-s.gap+1, a.Time+s.gap-1
	near, place := g.slicesBetween(from, to) // at most two
	if a.Time < s.clock.Now {
		if _, closed := g.findDecided(from, to); closed {
			return lateRefusal(a.Time, "its session had closed")
		}
		if within := len(near) > 0 && near[0].first <= a.Time && a.Time <= near[0].last; a.Time < s.groups.Forgotten && !within {
			return lateRefusal(a.Time, "the shard had forgotten which sessions closed at that time")
		}
	}
	if refused := s.admit(near, a); refused != nil {
		return refused
	}
	switch len(near) {
	case 0:
		g.insertSlice(place, s.folds.newSlice(a.Time, a.Time))
		g.open++
	case 2:
		s.merge(g, place)
	}
	session := &g.slices[place]
	session.first, session.last = min(session.first, a.Time), max(session.last, a.Time)
	a.addTo(g, session)

	if session.last+s.gap > s.clock.Now {
		session.hold = 0
	} else if session.hold == 0 {
		session.hold = g.appoint(a.Time, s.fromNow(s.hold)).at
	}
	s.setTimers(g)
	return nil
}

func (s *sessions) admit(near []slice, a arrival) *refusal {
	for i := range near {
		if refused := a.admits(&near[i]); refused != nil {
			return refused
		}
	}
	if len(near) == 2 {
		if err := s.folds.canMerge(near[0].values, near[1].values); err != nil {
			return &refusal{record.Invalid, "the record would merge two sessions, but then " + err.Error()}
		}
	}
	return s.refuseIfFull(len(near) == 0)
}

// merge makes one session of the session at a place and the next.
func (s *sessions) merge(g *group, place int) {
	earlier, later := &g.slices[place], &g.slices[place+1]
	if earlier.cost < later.cost { // so that each record is seldom moved
		earlier.values, later.values = later.values, earlier.values
	}
	_ = s.folds.merge(earlier.values, later.values) // admit has tried it
	earlier.last, earlier.hold = later.last, max(earlier.hold, later.hold)
	moved := later.cost - s.folds.emptyCost()
	if !s.folds.grow || moved < 0 {
		moved = 0
	}
	earlier.cost, g.cost = earlier.cost+moved, g.cost+moved
	g.removeSlice(place + 1)
	g.open--
}

// nextToClose returns the place of the first session that is not held. Those that are held end before it.
func nextToClose(g *group) int {
	if len(g.slices) == 0 || g.slices[0].hold == 0 {
		return 0
	}
	return sort.Search(len(g.slices), func(i int) bool { return g.slices[i].hold == 0 })
}

func (s *sessions) setTimers(g *group) {
	g.due[closeTimer], g.due[startTimer] = clock.Forever, clock.Forever
	if place := nextToClose(g); place < len(g.slices) {
		if g.due[closeTimer] = g.slices[place].last + s.gap; s.timed {
			g.due[startTimer] = g.slices[place].first
		}
	}
}

func (s *sessions) close(g *group) { s.decide(g, nextToClose(g)) }

func (s *sessions) keepAppointment(g *group) {
	due := g.queue[0]
	g.queue = without(g.queue, 0)
	if own, place := g.slicesBetween(due.window, due.window); len(own) > 0 && own[0].hold == due.at {
		s.decide(g, place)
	}
}

// decide gives a session its row, and remembers that it has.
func (s *sessions) decide(g *group, place int) {
	s.rows.make(g, s.extent(g, place), true)
	if session := &g.slices[place]; s.remembers() {
		at, _ := g.findDecided(session.first, session.last)
		g.decided = slices.Insert(g.decided, at, run{session.first, session.last, s.fromNow(s.keep)})
	}
	g.removeSlice(place)
	g.open--
	s.setTimers(g)
}

func (s *sessions) forget(g *group) {
	s.groups.Forgotten = max(s.groups.Forgotten, g.decided[0].last+s.gap)
	g.decided = without(g.decided, 0)
}

func (s *sessions) extent(g *group, place int) extent {
	session := &g.slices[place]
	return extent{session.first, session.last + s.gap, g.slices[place : place+1], session.hold}
}

func (s *sessions) open(g *group) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		for place := range g.slices {
			if !yield(s.extent(g, place)) {
				return
			}
		}
	}
}

// earliestTime leaves the starts out if it can, since a session that never ends would hold a reader back for ever.
func (s *sessions) earliestTime(after int64) int64 {
	if s.showsEarlyTimes {
		return min(after, s.groups.first(startTimer).at)
	}
	return clock.EarlierBy(after, s.gap)
}

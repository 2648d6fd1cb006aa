package window

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
)

// scheduler moves time on, and handles whatever becomes due.
type scheduler struct {
	clock  *clock.Clock
	leaps  *leaps
	groups *groups
	seen   *dedupe.Memory
	tables *lookup.Tables
	shape  shape
	rows   *rowMaker
	out    *outcome
	fit    func()

	// closing says that more windows may end at the clock's ExpiredUpTo.
	closing bool
}

// passInSteps moves log time on. It stops wherever something may become due on the way, so that each
// outcome has its own time, and their order does not depend on how often there is a tick.
func (s *scheduler) passInSteps(to int64) {
	for to > s.clock.Log && !s.out.stopped {
		step := s.nextBy(s.groups.soonest[closeTimer], s.groups.soonest[queueTimer], false)
		if step >= to {
			break
		}
		s.pass(max(step, s.clock.Log+1))
	}
	s.pass(to)
}

func (s *scheduler) pass(to int64) {
	s.clock.Pass(to)
	s.leaps.endWaits(s.clock.Log)
	s.seen.Expire(s.clock.Log)
	s.handle(forgetTimer, s.clock.Log, shape.forget)
	s.endTableWaits(s.clock.Log)
	s.closeDue()
	s.handle(queueTimer, s.clock.Log, shape.keepAppointment)
}

// end closes every window.
func (s *scheduler) end() {
	for s.clock.OwnTimeIsArrival() && !s.out.stopped { // so that each row has the time at which it is due
		next := s.next()
		if next == clock.Forever || next <= s.clock.Log {
			break
		}
		s.pass(next)
	}
	s.clock.End()
	s.closeDue()
	s.handle(queueTimer, clock.Forever, shape.keepAppointment)
	s.endTableWaits(clock.Forever)
}

// next returns the log time at which an outcome may next be due, or [clock.Forever].
func (s *scheduler) next() int64 {
	return s.nextBy(s.groups.first(closeTimer).at, s.groups.first(queueTimer).at, true)
}

// nextBy is next, given the first end of a window and the first appointment. evenIfHeld counts a window
// that only a new limit on the clock can close.
func (s *scheduler) nextBy(end, appointment int64, evenIfHeld bool) int64 {
	next := min(appointment, s.leaps.next(), s.tables.Waiting.NextEnd())
	if end != clock.Forever && (evenIfHeld || !s.clock.HeldBefore(end-1)) {
		next = min(next, s.clock.WhenPast(end-1))
	}
	return next
}

func (s *scheduler) handle(t timer, by int64, handler func(shape, *group)) {
	for s.groups.soonest[t] <= by && !s.out.stopped {
		g := s.groups.takeDue(t, by)
		if g == nil {
			return
		}
		if t == closeTimer {
			s.clock.ExpiredUpTo = max(s.clock.ExpiredUpTo, g.due[t])
		}
		handler(s.shape, g)
		s.groups.put(g)
		s.fit()
	}
}

// closeDue closes each window whose end the clock has reached.
func (s *scheduler) closeDue() {
	s.closing = true
	s.handle(closeTimer, s.clock.Now, shape.close)
	if s.closing = false; s.clock.Now != clock.Forever {
		s.clock.ExpiredUpTo = s.clock.Now
	}
}

// endTableWaits decides the rows whose wait for a table is over at a log time.
func (s *scheduler) endTableWaits(now int64) {
	for rows := &s.tables.Waiting; rows.NextEnd() <= min(now, clock.Forever-1) && !s.out.stopped; {
		s.clock.Log = max(s.clock.Log, rows.NextEnd()) // log time is behind only once the input has ended
		s.rows.retry(rows.NextToEnd())
	}
	s.tables.Expire()
}

// earliestOpen returns the earliest time that the row of a window can have which is yet to close, unless it comes late.
func (s *scheduler) earliestOpen() int64 {
	switch upTo := s.clock.ExpiredUpTo; {
	case upTo == clock.Never:
		return clock.Never
	case s.closing:
		return s.shape.earliestTime(upTo - 1)
	default:
		return s.shape.earliestTime(upTo)
	}
}

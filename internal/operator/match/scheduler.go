package match

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// scheduler moves time on, and ends each wait that is over. There are three kinds of wait: for
// partners by the clock, on hold in log time, and for a table in log time.
type scheduler struct {
	clock   *clock.Clock
	waiting *records.Waiting
	seen    *dedupe.Memory
	tables  *lookup.Tables
	matcher matcher
	rows    *rowMaker
	out     *emitter
	cold    cold.Store
	records *hotRecords
}

// passInSteps moves log time on. It stops wherever a deadline may pass on the way, so that each
// outcome has the time at which it became due.
func (s *scheduler) passInSteps(to int64) {
	for step := s.nextStep(); step < to && step > s.clock.Log && !s.out.stopped; step = s.nextStep() {
		s.pass(step)
	}
	s.pass(to)
}

// pass moves log time on. It stops at the end of each hold on the way, so that the order of
// outcomes does not depend on how often there is a tick.
func (s *scheduler) pass(to int64) {
	s.seen.Expire(max(s.clock.Log, to))
	for r := s.waiting.Holds.Due(to); r != records.None && !s.out.stopped; r = s.waiting.Holds.Due(to) {
		end := s.waiting.Slot(r).Deadline + 1
		s.clock.Pass(end)
		s.expire()
		s.endHolds(end)
	}
	s.clock.Pass(to)
	s.endTableWaits(s.clock.Log)
	s.expire()
}

// end ends every wait.
func (s *scheduler) end() {
	for s.clock.OwnTimeIsArrival() && !s.out.stopped { // so that each row has the time at which it is due
		next := s.next()
		if next == clock.Forever || next <= s.clock.Log {
			break
		}
		s.pass(next)
	}
	s.clock.End()
	s.expire()
	s.endHolds(clock.Forever)
	s.endTableWaits(clock.Forever)
}

// next returns the log time at which a wait may next be over, or [clock.Forever].
func (s *scheduler) next() int64 {
	next := s.tables.Waiting.NextEnd()
	if deadline, ok := s.waiting.Deadlines.Next(); ok {
		next = min(next, s.clock.WhenPast(deadline))
	}
	if deadline, ok := s.waiting.Holds.Next(); ok {
		next = min(next, deadline+1)
	}
	return next
}

// nextStep is a cheaper version of next. Its result may be too early, because it may use the deadline of a
// record that no longer waits.
func (s *scheduler) nextStep() int64 {
	next := s.tables.Waiting.NextEnd()
	if deadline, ok := s.waiting.Deadlines.Soonest(); ok && !s.clock.HeldBefore(deadline) {
		next = min(next, s.clock.WhenPast(deadline))
	}
	if deadline, ok := s.waiting.Holds.Soonest(); ok {
		next = min(next, deadline+1)
	}
	return next
}

// expire gives the matcher each record whose deadline the clock has passed.
// Those records may bring any number of others to memory, so it spills on the way.
func (s *scheduler) expire() { s.expireWith(s.cold) }

// expireInPlace is expire for a caller that holds a Ref, which a spill would void.
func (s *scheduler) expireInPlace() { s.expireWith(cold.None) }

func (s *scheduler) expireWith(store cold.Store) {
	c := s.clock
	for r := s.waiting.Deadlines.Due(c.Now); r != records.None && !s.out.stopped; r = s.waiting.Deadlines.Due(c.Now) {
		c.ExpiredUpTo = max(c.ExpiredUpTo, s.waiting.Slot(r).Deadline+1)
		s.matcher.expire(r)
		store.FitPart(s.records)
	}
	if c.Now != clock.Forever {
		c.ExpiredUpTo = c.Now
	}
}

// endHolds ends the holds that run out before a log time. Holds with one deadline end together.
func (s *scheduler) endHolds(before int64) {
	for r := s.waiting.Holds.Due(before); r != records.None && !s.out.stopped; r = s.waiting.Holds.Due(before) {
		for end := s.waiting.Slot(r).Deadline + 1; r != records.None; r = s.waiting.Holds.Due(end) {
			s.endHold(r)
			s.cold.FitPart(s.records)
		}
		s.expire()
	}
}

// endHold has a record wait by the clock like any other.
func (s *scheduler) endHold(r records.Ref) {
	s.waiting.Wait(r, s.matcher.firstDeadline(r))
}

// endTableWaits decides the rows whose wait for a table is over at a log time.
func (s *scheduler) endTableWaits(now int64) {
	for rows := &s.tables.Waiting; rows.NextEnd() <= min(now, clock.Forever-1) && !s.out.stopped; {
		s.clock.Log = max(s.clock.Log, rows.NextEnd()) // log time is behind only once the input has ended
		s.rows.retry(rows.NextToEnd())
	}
	s.tables.Expire()
}

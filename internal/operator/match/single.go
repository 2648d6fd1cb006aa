package match

import (
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// single is match: one, Storm's single join. The records of a key form a group
// with one from each source. Every member carries the group's start, deadline
// and attempts, so any of them can leave without the others noticing.
//
// Where late records are held, a key may have several groups, told apart by their start.
type single struct{ *Join }

func (s single) arrive(r ref) {
	rec, g := s.store.slot(r), s.index.meet(r, s.group)
	var peer ref
	var placed bool
	if s.holdsLate() {
		peer, placed = s.chooseGroup(r, g)
	} else {
		peer, placed = s.onlyGroup(r, g)
	}
	if placed {
		return
	}
	opened := *s.store.slot(peer)
	if rival := g[rec.source]; rival != none {
		if s.join.Duplicates == spec.DuplicatesReject {
			s.bury(r, record.Duplicate, 0, fmt.Sprintf("a record with this key from the same source was already waiting, at sequence %d", s.store.slot(rival).seq))
			return
		}
		s.bury(rival, record.Duplicate, 0, fmt.Sprintf("a newer record with this key from the same source replaced it, at sequence %d", rec.seq))
	}

	if g[rec.source] = r; g.absent() == 0 {
		s.emitRow(g, time.Duration(rec.time-opened.time).Abs())
		return
	}
	s.reach.skew = max(s.reach.skew, opened.time-rec.time)
	rec.time, rec.attempts = opened.time, opened.attempts
	rec.flags |= opened.flags & (late | overdue)
	s.waitLike(r, &opened)
}

// lone is the mode of a join with one source, each of whose records is a match.
type lone struct{ single }

func (l lone) arrive(r ref) {
	l.reportAlone(r)
	l.release(r)
}

// onlyGroup returns a member of the group g that r is to join, by the first rules. If
// there is none, it has placed r otherwise.
func (s single) onlyGroup(r ref, g group) (peer ref, placed bool) {
	rec := s.store.slot(r)
	if peer = g.first(); peer != none && s.comesTooLate(r, peer) {
		s.close(g)
		peer = none
	}
	if peer == none {
		if !s.buryIfLate(r) {
			s.wait(r, rec.time+int64(s.join.Timeout))
		}
		return none, true
	}
	if opened := s.store.slot(peer).time; rec.time < opened-int64(s.waits[0]) {
		s.bury(r, record.Late, 0, fmt.Sprintf("the record is dated %s, more than the whole wait before the group of its key that began at %s",
			formatTime(rec.time), formatTime(opened)))
		return none, true
	}
	return peer, false
}

// comesTooLate reports whether a record is dated after the wait of its key's group. Without
// a time of its own, one that was stored later is in time while the log's time is held back
// for it, as when a stream copies it late.
func (s single) comesTooLate(r, peer ref) bool {
	at := s.store.slot(r).time
	if !s.timed && !s.fromFiles && !s.byV2() {
		at = min(at, s.clock.Now)
	}
	return at > s.lastDeadline(peer)
}

// groupOf returns the group that a waiting record is in.
func (s single) groupOf(r ref) group {
	g := s.index.find(r, s.group)
	if s.holdsLate() {
		s.narrow(g, s.store.slot(r).time)
	}
	return g
}

func (s single) expire(r ref) {
	g := s.groupOf(r)
	if s.store.slot(r).flags&overdue != 0 || g.absent()&s.required == 0 || int(s.store.slot(r).attempts) >= s.join.Retries {
		s.close(g)
		return
	}
	s.reportTimeout(g, false)
	for member := range g.members {
		rec := s.store.slot(member)
		rec.attempts++
		s.wait(member, rec.deadline+int64(s.join.Timeout))
	}
}

func (s single) lacking(r ref) sourceSet { return s.groupOf(r).absent() }

// close ends the wait of an incomplete group.
func (s single) close(g group) {
	missing := g.absent()
	if why := s.whyLate(g); why != "" {
		for member := range g.members {
			s.buryLate(member, missing, why)
		}
		return
	}
	for member := range g.members {
		s.depart(member)
	}
	s.reportTimeout(g, true)
	if missing&s.required == 0 {
		s.emitRow(g, 0)
		return
	}
	for member := range g.members {
		s.giveUp(member, missing)
	}
}

func (s single) reportTimeout(g group, last bool) {
	o := s.begin(operator.Timeout, g.absent())
	o.Last = last
	o.includeAll(g)
	o.report()
}

func (s single) emitRow(g group, wait time.Duration) {
	o := s.begin(operator.Row, g.absent())
	o.Wait = wait
	o.includeAll(g)
	o.report()
	for member := range g.members {
		s.release(member)
	}
}

// lastDeadline is when a waiting record's retries run out.
func (c *Join) lastDeadline(r ref) int64 {
	rec := c.store.slot(r)
	if rec.flags&onHold != 0 {
		return rec.time + int64(c.waits[rec.source])
	}
	return rec.deadline + int64(max(c.join.Retries-int(rec.attempts), 0))*int64(c.join.Timeout)
}

func (g group) members(yield func(ref) bool) {
	for _, r := range g {
		if r != none && !yield(r) {
			return
		}
	}
}

func (g group) first() ref {
	for _, r := range g {
		if r != none {
			return r
		}
	}
	return none
}

func (g group) absent() (set sourceSet) {
	for source, r := range g {
		if r == none {
			set |= only(source)
		}
	}
	return set
}

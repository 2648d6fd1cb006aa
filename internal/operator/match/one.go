package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// one is the matcher for match: one. The records of a key form a group, with at most one record
// from each source. Every member is filed under the group's start, and carries the group's deadline
// and attempts, so any member can leave without the others noticing.
//
// Where late records are held, a key may have several groups, told apart by their start.
type one struct {
	matcherParts
	group records.Group // scratch
}

func newOne(p matcherParts) matcher { return &one{p, make(records.Group, len(p.join.Sources))} }

// load brings every record of the key of r to memory.
func (m *one) load(r records.Ref) { m.waiting.Load(r, m.sources, clock.Always()) }

func (m *one) arrive(r records.Ref) {
	m.load(r)
	rec, g := m.waiting.Slot(r), m.waiting.Index.Identify(r, m.group)
	var peer records.Ref
	if m.holdsLate() {
		peer = m.nearestGroup(r, g)
	} else {
		peer = m.onlyGroup(r, g)
	}
	if peer == records.None {
		return
	}
	opened := *m.waiting.Slot(peer) // a copy, since the peer may be replaced
	if rival := g[rec.Source]; rival != records.None {
		if m.join.Duplicates == spec.DuplicatesReject {
			m.fates.deadLetter(r, record.Duplicate, 0,
				fmt.Sprintf("a record with this key from the same source was already waiting, at sequence %d", m.waiting.Slot(rival).Seq))
			return
		}
		m.fates.deadLetter(rival, record.Duplicate, 0,
			fmt.Sprintf("a newer record with this key from the same source replaced it, at sequence %d", rec.Seq))
	}

	if g[rec.Source] = r; g.Absent() == 0 {
		m.reportRow(g, time.Duration(rec.Time-opened.Time).Abs())
		return
	}
	m.waiting.Refile(rec, opened.Time)
	rec.Attempts = opened.Attempts
	rec.Flags |= opened.Flags & (records.Late | records.Overdue)
	m.waiting.WaitLike(r, &opened)
}

// onlyGroup chooses the group for a new record r, in a join where a key has at most one group, g. It returns a
// member of g if r is to join g. Otherwise it returns None, and r has started a group or become a dead letter.
func (m *one) onlyGroup(r records.Ref, g records.Group) (peer records.Ref) {
	rec := m.waiting.Slot(r)
	if peer = g.First(); peer != records.None && m.clock.AgainstDeadline(rec.Time) > m.lastDeadline(m.waiting.Slot(peer)) {
		m.close(g)
		peer = records.None
	}
	if peer == records.None {
		if !m.fates.deadLetterIfOverdue(r) {
			m.waiting.Wait(r, m.firstDeadline(r))
		}
		return records.None
	}
	if opened := m.waiting.Slot(peer).Time; rec.Time < opened-m.waits[0] {
		m.fates.deadLetter(r, record.Late, 0, fmt.Sprintf("the record is dated %s, more than the whole wait before the group of its key that began at %s",
			clock.Format(rec.Time), clock.Format(opened)))
		return records.None
	}
	return peer
}

// nearestGroup chooses the group for a new record r, in a join where a key may have several groups. On entry g
// has the key's tree of waiting records for each source. If r is to join a group, nearestGroup overwrites g
// with that group and returns a member. Otherwise r starts a group, and the result is None.
//
// A record joins the nearest group before or after it that is within the whole wait, and prefers
// a group that lacks its source. Only the clock closes a group, since the partner of an earlier
// group may still be on its way.
func (m *one) nearestGroup(r records.Ref, g records.Group) (peer records.Ref) {
	store := &m.waiting.Store
	rec := store.Slot(r)
	before, after := m.neighbours(g, rec.Time)
	if before != records.None && rec.Time > m.lastDeadline(store.Slot(before)) {
		before = records.None
	}
	if after != records.None && rec.Time < store.Slot(after).Time-m.waits[0] {
		after = records.None
	}
	lacksSource := func(peer records.Ref) bool {
		return store.Latest(g[rec.Source], clock.Around(store.Slot(peer).Time, 0)) == records.None
	}
	switch {
	case after != records.None && (before == records.None || !lacksSource(before) && lacksSource(after)):
		peer = after
	case before != records.None:
		peer = before
	default:
		if !m.late.holdIfLate(r, m) {
			m.waiting.Wait(r, m.firstDeadline(r))
		}
		return records.None
	}
	m.narrow(g, store.Slot(peer).Time)
	return peer
}

// neighbours returns a member of the last group that starts by t, and a member of the first group after t.
func (m *one) neighbours(trees records.Group, t int64) (before, after records.Ref) {
	store := &m.waiting.Store
	for _, tree := range trees {
		r := store.Latest(tree, clock.Span{From: clock.Never, To: t})
		if r != records.None && (before == records.None || store.Slot(r).Time > store.Slot(before).Time) {
			before = r
		}
		r = store.FirstFrom(tree, t+1)
		if r != records.None && (after == records.None || store.Slot(r).Time < store.Slot(after).Time) {
			after = r
		}
	}
	return before, after
}

// narrow overwrites trees, which has one key's tree of records for each source, with the members of the key's
// group that begins at the time start.
func (m *one) narrow(trees records.Group, start int64) {
	for source, tree := range trees {
		trees[source] = m.waiting.Store.Latest(tree, clock.Around(start, 0))
	}
}

// groupOf returns the group that a waiting record is in.
func (m *one) groupOf(r records.Ref) records.Group {
	m.load(r)
	g := m.waiting.Index.Find(r, m.group)
	if m.holdsLate() {
		m.narrow(g, m.waiting.Slot(r).Time)
	}
	return g
}

func (m *one) expire(r records.Ref) {
	rec, g := m.waiting.Slot(r), m.groupOf(r)
	if rec.Is(records.Overdue) || g.Absent()&m.required == 0 || int(rec.Attempts) >= m.join.Retries {
		m.close(g)
		return
	}
	m.reportTimeout(g, false)
	for member := range g.Members {
		rec := m.waiting.Slot(member)
		rec.Attempts++
		m.waiting.Wait(member, rec.Deadline+int64(m.join.Timeout))
	}
}

// close ends the wait of an incomplete group.
func (m *one) close(g records.Group) {
	missing := g.Absent()
	if m.waiting.AnyOverflowed() && m.overflow.mayLackPartner(g.First(), missing, m) {
		for member := range g.Members {
			m.overflow.follow(member, missing)
		}
		return
	}
	if why := m.late.whyDead(g.First(), missing, missing, m); why != "" {
		for member := range g.Members {
			m.late.deadLetter(member, missing, why)
		}
		return
	}
	for member := range g.Members {
		m.late.noteExpired(member)
	}
	m.reportTimeout(g, true)
	if missing&m.required == 0 {
		m.reportRow(g, 0)
		return
	}
	for member := range g.Members {
		m.fates.timedOut(member, missing)
	}
}

func (m *one) reportTimeout(g records.Group, last bool) {
	o := m.out.begin(operator.Timeout, g.Absent())
	o.Last = last
	o.includeAll(g)
	m.out.send()
}

// reportRow makes a row of a group, and releases its members.
func (m *one) reportRow(g records.Group, wait time.Duration) {
	o := m.out.begin(operator.Row, g.Absent())
	o.Wait = wait
	o.includeAll(g)
	m.rows.report(o)
	for member := range g.Members {
		m.waiting.Release(member)
	}
}

func (m *one) firstDeadline(r records.Ref) int64 {
	return m.waiting.Slot(r).Time + int64(m.join.Timeout)
}

func (m *one) partnerTimes(rec *records.Slot, source int) (clock.Span, bool) {
	return clock.Around(rec.Time, m.waits[source]), true
}

func (m *one) lacking(r records.Ref) records.SourceSet { return m.groupOf(r).Absent() }

func (m *one) alone(r records.Ref) bool {
	m.load(r)
	rec := m.waiting.Slot(r)
	for source, tree := range m.waiting.Index.Identify(r, m.group) {
		if span, _ := m.partnerTimes(rec, source); source != int(rec.Source) && m.waiting.Store.Latest(tree, span) != records.None {
			return false
		}
	}
	return true
}

func (m *one) dependents(r records.Ref) []records.Ref {
	return slices.DeleteFunc(slices.Collect(m.groupOf(r).Members), func(member records.Ref) bool { return member == r })
}

package match_test

import (
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is the model's part for the second rules: records that arrive behind the clock.

func (m *model) lateness(wait int, overdue bool) modelLateness {
	return modelLateness{late: true, overdue: overdue, heldUntil: m.log + wait + seconds(m.join.Idle)}
}

func (r *modelRecord) standing() *modelLateness {
	if r.group != nil {
		return &r.group.modelLateness
	}
	return &r.modelLateness
}

func (m *model) endHolds(before int) {
	for _, r := range m.held {
		if until := r.standing().heldUntil; until != 0 && until < before {
			r.standing().heldUntil, r.keptUntil = 0, m.closes(r)
		}
	}
	m.expire()
}

// cutAHoldShort reports whether any record was on hold.
func (m *model) cutAHoldShort() bool {
	onHold := m.where(func(h *modelRecord) bool { return h.standing().heldUntil != 0 })
	if len(onHold) == 0 {
		return false
	}
	r := slices.MinFunc(onHold, func(a, b *modelRecord) int {
		anchorsFirst := 0
		if m.join.Match != spec.MatchOne {
			anchorsFirst = min(a.source, 1) - min(b.source, 1)
		}
		return cmp.Or(a.standing().heldUntil-b.standing().heldUntil, anchorsFirst, a.seq-b.seq)
	})
	if r.standing().late && !r.inRow {
		m.expired = append(m.expired, r)
		m.deadLetter(r, record.Late)
	} else {
		r.heldUntil, r.keptUntil = 0, m.closes(r)
		m.expire()
	}
	return true
}

// nearestGroup returns the group that r joins or opens.
func (m *model) nearestGroup(r *modelRecord) *modelGroup {
	wait := m.wholeWait()
	var before, after *modelGroup
	for _, h := range m.where(func(h *modelRecord) bool { return h.key == r.key }) {
		if g := h.group; g.opened <= r.time && (before == nil || g.opened > before.opened) {
			before = g
		} else if g.opened > r.time && (after == nil || g.opened < after.opened) {
			after = g
		}
	}
	near := slices.DeleteFunc([]*modelGroup{before, after}, func(g *modelGroup) bool {
		return g == nil || r.time > g.opened+wait || r.time < g.opened-wait
	})
	for _, g := range near {
		if !slices.ContainsFunc(m.members(g), func(h *modelRecord) bool { return h.source == r.source }) {
			return g
		}
	}
	switch {
	case len(near) > 0:
		return near[0]
	case r.time < m.clock:
		return &modelGroup{opened: r.time, modelLateness: m.lateness(wait, r.time+wait < m.clock)}
	}
	return &modelGroup{opened: r.time}
}

// isLate says whether a row of these records is not to be made, given how they came
// and which expired records would have been in it.
func (m *model) isLate(l modelLateness, row []*modelRecord, wouldBeIn func(gone *modelRecord) bool) bool {
	if l.overdue && (len(row) == 1 || !m.complete(row)) {
		return true
	}
	return l.late && m.complete(row) && slices.ContainsFunc(m.expired, func(gone *modelRecord) bool {
		lacked := !slices.ContainsFunc(row, func(r *modelRecord) bool { return r.source == gone.source })
		return gone.key == row[0].key && (lacked || m.join.Match == spec.MatchCollect) && wouldBeIn(gone)
	})
}

func (m *model) groupIsLate(group []*modelRecord) bool {
	g := group[0].group
	return m.isLate(g.modelLateness, group, func(gone *modelRecord) bool {
		return max(gone.group.opened-g.opened, g.opened-gone.group.opened) <= m.wholeWait()
	})
}

// buryIfLate is for a record of all or collect whose wait is over, with a row that it could give.
func (m *model) buryIfLate(r *modelRecord, row []*modelRecord) bool {
	isLate := !r.inRow && m.isLate(r.modelLateness, row, func(gone *modelRecord) bool { return m.match(r, gone) || m.match(gone, r) })
	if m.expired = append(m.expired, r); isLate {
		m.deadLetter(r, record.Late)
	}
	return isLate
}

package match_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// The model is the join as the manual words it, in loops over one slice. Its
// times are whole seconds, and it lives through every one of them.

const (
	unknown  = math.MinInt32
	endOfAll = math.MaxInt32
)

func seconds(d time.Duration) int { return int(d / time.Second) }

type modelRecord struct {
	seq, source int
	key         string // empty for none
	time        int
	keptUntil   int // of a partner: when its wait ends
	inRow       bool
	group       *modelGroup
	modelLateness
}

// modelLateness is of a record or, with match: one, of its group.
type modelLateness struct {
	late, overdue bool
	heldUntil     int // in the log's time; zero when it is not on hold
}

type modelGroup struct {
	opened, timeouts int
	modelLateness
}

type model struct {
	join      *spec.Spec
	holdsLate bool // whether it has the second rules, and records with their own time
	capacity  int  // how many records max_waiting has room for

	log, clock    int
	newest, heard []int  // by source; nil before the first record
	excused       []bool // by source: it was not heard then, but given another idle to speak

	held      []*modelRecord // in order of arrival
	expired   []*modelRecord
	decisions []string
}

func (m *model) tick(to int) {
	for m.log < to {
		allSilent := m.heard != nil && len(m.speaking()) == 0
		m.log++
		switch {
		case !m.join.Timed():
			m.clock = m.log
		case allSilent:
			m.clock++
		default:
			m.follow(append(m.speaking(), m.lastToSpeak()...))
			m.follow(m.speaking())
		}
		m.expire()
		m.endHolds(m.log)
	}
}

// speaking returns the newest times of the sources that are not idle.
func (m *model) speaking() (newest []int) {
	for source, heard := range m.heard {
		if m.log-heard < seconds(m.join.Idle) {
			newest = append(newest, m.newest[source])
		}
	}
	return newest
}

// lastToSpeak returns the newest times of the sources that fall silent in this second, an
// instant after others that were only excused.
func (m *model) lastToSpeak() (newest []int) {
	falls := func(source int) bool { return m.log-m.heard[source] == seconds(m.join.Idle) }
	for excused := range m.heard {
		for source := range m.heard {
			if m.excused[excused] && falls(excused) && !m.excused[source] && falls(source) {
				newest = append(newest, m.newest[source])
			}
		}
	}
	return newest
}

func (m *model) follow(newest []int) {
	if len(newest) > 0 {
		m.clock = max(m.clock, slices.Min(newest)-seconds(m.join.Lateness))
	}
}

func (m *model) end() {
	m.clock = endOfAll
	m.expire()
	for len(m.held) > 0 {
		m.log++
		m.endHolds(m.log)
	}
}

func (m *model) add(r *modelRecord) {
	switch {
	case r.key == "" && m.complete([]*modelRecord{r}):
		m.row(r)
		return
	case r.key == "":
		m.deadLetter(r, record.NoKey)
		return
	case m.join.Timed():
		if m.heard == nil {
			m.newest = slices.Repeat([]int{unknown}, len(m.join.Sources))
		}
		if m.heard == nil || m.holdsLate && len(m.speaking()) == 0 {
			m.heard, m.excused = slices.Repeat([]int{m.log}, len(m.join.Sources)), slices.Repeat([]bool{true}, len(m.join.Sources))
		}
		believed := r.time
		if m.excused[r.source] = false; m.holdsLate {
			believed = min(believed, m.log)
		}
		m.heard[r.source], m.newest[r.source] = m.log, max(m.newest[r.source], believed)
		m.follow(m.speaking())
		m.expire()
	default:
		r.time = m.log
	}
	if m.join.Match == spec.MatchOne {
		m.addOne(r)
	} else {
		m.addWindowed(r)
	}
	m.expire()
	for len(m.held) > m.capacity {
		if !m.cutAHoldShort() {
			m.deadLetter(m.held[0], record.Overflow)
		}
	}
}

func (m *model) expire() {
	if m.join.Match == spec.MatchOne {
		m.expireOne()
	} else {
		m.expireWindowed()
	}
}

func (m *model) wholeWait() int { return seconds(m.join.Timeout) * (m.join.Retries + 1) }

func (m *model) members(g *modelGroup) []*modelRecord {
	return m.where(func(h *modelRecord) bool { return h.group == g })
}

// onlyGroup returns the group of r by the first rules, or nil if r is late.
func (m *model) onlyGroup(r *modelRecord) *modelGroup {
	wait := m.wholeWait()
	group := m.where(func(h *modelRecord) bool { return h.key == r.key })
	if len(group) > 0 && r.time > group[0].group.opened+wait {
		m.closeGroup(group)
		group = nil
	}
	switch {
	case len(group) == 0 && r.time+wait < m.clock, len(group) > 0 && r.time < group[0].group.opened-wait:
		return nil
	case len(group) == 0:
		return &modelGroup{opened: r.time}
	}
	return group[0].group
}

func (m *model) addOne(r *modelRecord) {
	if m.holdsLate {
		r.group = m.nearestGroup(r)
	} else if r.group = m.onlyGroup(r); r.group == nil {
		m.deadLetter(r, record.Late)
		return
	}
	group := m.members(r.group)
	for _, h := range group {
		if h.source == r.source && m.join.Duplicates == spec.DuplicatesReject {
			m.deadLetter(r, record.Duplicate)
			return
		} else if h.source == r.source {
			m.deadLetter(h, record.Duplicate)
		}
	}
	m.held = append(m.held, r)
	if group = m.members(r.group); len(group) == len(m.join.Sources) {
		m.row(group...)
		m.forget(group...)
	}
}

func (m *model) expireOne() {
	for _, r := range slices.Clone(m.held) {
		for g := r.group; slices.Contains(m.held, r) && g.heldUntil == 0 && g.opened+seconds(m.join.Timeout)*(g.timeouts+1) < m.clock; g.timeouts++ {
			group := m.members(g)
			if g.overdue || m.complete(group) || g.timeouts == m.join.Retries {
				m.closeGroup(group)
			} else {
				m.decide("nak", group...)
			}
		}
	}
}

func (m *model) closeGroup(group []*modelRecord) {
	isLate := m.groupIsLate(group)
	m.expired = append(m.expired, group...)
	if isLate {
		for _, r := range group {
			m.deadLetter(r, record.Late)
		}
		return
	}
	if m.complete(group) {
		m.row(group...)
		m.forget(group...)
		return
	}
	for _, r := range group {
		m.giveUp(r)
	}
}

func (m *model) addWindowed(r *modelRecord) {
	matches := m.where(func(h *modelRecord) bool { return m.match(h, r) || m.match(r, h) })
	if m.holdsLate && r.time < m.clock {
		r.modelLateness = m.lateness(m.closes(r)-r.time, m.closes(r) < m.clock)
	} else if len(matches) == 0 && m.closes(r) < m.clock {
		m.deadLetter(r, record.Late)
		return
	}
	r.keptUntil = m.closes(r)
	m.held = append(m.held, r)
	for _, a := range m.held {
		for _, row := range m.combinations(a) {
			if m.join.Match == spec.MatchAll && len(row) == len(m.join.Sources) && slices.Contains(row, r) {
				m.row(row...)
			}
		}
	}
}

func (m *model) expireWindowed() {
	for _, a := range m.where(func(h *modelRecord) bool { return h.source == 0 && h.heldUntil == 0 && m.closes(h) < m.clock }) {
		rows := m.combinations(a)
		if m.join.Match == spec.MatchCollect {
			rows = [][]*modelRecord{append(m.where(func(h *modelRecord) bool { return m.match(a, h) }), a)}
		}
		if m.buryIfLate(a, rows[0]) {
			continue
		}
		if a.inRow {
			rows = nil
		}
		for _, row := range rows {
			if m.complete(row) {
				m.row(row...)
			}
		}
		m.giveUp(a)
	}
	for _, b := range m.where(func(h *modelRecord) bool { return h.heldUntil == 0 && h.keptUntil < m.clock }) {
		// A row that an open anchor may still give needs its partners.
		if anchors := m.where(func(a *modelRecord) bool { return m.match(a, b) }); len(anchors) > 0 && (m.join.Match == spec.MatchCollect || len(m.join.Sources) > 2) {
			a := slices.MaxFunc(anchors, inTime)
			b.keptUntil, b.heldUntil = m.closes(a), a.heldUntil
			continue
		}
		if m.buryIfLate(b, []*modelRecord{b}) {
			continue
		}
		if !b.inRow && m.complete([]*modelRecord{b}) {
			m.row(b)
		}
		m.giveUp(b)
	}
}

// match reports whether a is an anchor with b in its window.
func (m *model) match(a, b *modelRecord) bool {
	window := m.join.Sources[b.source]
	return a.source == 0 && b.source != 0 && a.key == b.key &&
		a.time-seconds(window.Before) <= b.time && b.time <= a.time+seconds(window.After)
}

// closes returns the latest time that a partner of r may have.
func (m *model) closes(r *modelRecord) int {
	wait := m.join.Sources[r.source].Before
	for _, source := range m.join.Sources {
		if r.source == 0 {
			wait = max(wait, source.After)
		}
	}
	return r.time + seconds(wait)
}

// combinations left-joins a with each other source in turn.
func (m *model) combinations(a *modelRecord) [][]*modelRecord {
	rows := [][]*modelRecord{{a}}
	for source := range m.join.Sources {
		var longer [][]*modelRecord
		for _, row := range rows {
			for _, b := range m.held {
				if b.source == source && m.match(a, b) {
					longer = append(longer, append(slices.Clone(row), b))
				}
			}
		}
		if len(longer) > 0 {
			rows = longer
		}
	}
	return rows
}

// complete reports whether the records include every required source.
func (m *model) complete(records []*modelRecord) bool {
	for i, source := range m.join.Sources {
		if !source.Optional && !slices.ContainsFunc(records, func(r *modelRecord) bool { return r.source == i }) {
			return false
		}
	}
	return true
}

func (m *model) where(keep func(*modelRecord) bool) []*modelRecord {
	return slices.DeleteFunc(slices.Clone(m.held), func(r *modelRecord) bool { return !keep(r) })
}

func (m *model) forget(records ...*modelRecord) {
	m.held = m.where(func(r *modelRecord) bool { return !slices.Contains(records, r) })
}

func (m *model) row(records ...*modelRecord) {
	for _, r := range records {
		r.inRow = true
	}
	m.decisions = append(m.decisions, rowText(m.join, records))
}

func (m *model) deadLetter(r *modelRecord, reason record.Reason) {
	m.decide(string(reason), r)
	m.forget(r)
}

func (m *model) giveUp(r *modelRecord) {
	switch {
	case r.inRow:
	case m.join.Sources[r.source].Unmatched == spec.UnmatchedDrop:
		m.decide("drop", r)
	default:
		m.decide(string(record.TimedOut), r)
	}
	m.forget(r)
}

func (m *model) decide(what string, records ...*modelRecord) {
	for _, r := range records {
		m.decisions = append(m.decisions, fmt.Sprint(what, " ", r.seq))
	}
}

func inTime(a, b *modelRecord) int { return cmp.Or(a.time-b.time, a.seq-b.seq) }

// rowText is the row of a join that selects each source's sequence under its name.
func rowText(join *spec.Spec, records []*modelRecord) string {
	ordered := slices.SortedFunc(slices.Values(records), inTime)
	var columns []string
	for source, name := range join.SourceNames() {
		var values []string
		for _, r := range ordered {
			if r.source == source {
				values = append(values, strconv.Itoa(r.seq))
			}
		}
		value := strings.Join(values, ",")
		if join.Match == spec.MatchCollect && source > 0 {
			value = "[" + value + "]"
		}
		columns = append(columns, `"`+name+`":`+cmp.Or(value, "null"))
	}
	return "{" + strings.Join(columns, ",") + "}"
}

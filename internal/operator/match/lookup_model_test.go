package match_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// lookupModel is the manual's where, dedupe and tables, by lists that it searches and
// never shortens. It leaves matching to a plain core, which has a model of its own.
type lookupModel struct {
	join    *spec.Spec
	steps   []lookupStep
	byV2    bool
	matcher *match.Join // nil for one source
	now     time.Duration

	passed    []*lookupStep // the records and changes that nothing has left out
	waiting   []*modelRow   // oldest first
	decisions []string
}

type modelRow struct {
	made    time.Duration
	members []int
	text    string // of its sources' fields
	// awaits is the table that it waits for, if it is not behind another row, and it lacks or has the key asked.
	awaits       *spec.Table
	lacks, asked string
}

func newLookupModel(t *rapid.T, s lookupScenario, rules version.Number) *lookupModel {
	m := &lookupModel{join: parse(t, s.File), steps: s.Steps, byV2: rules == version.Second}
	if s.Matching != "" {
		m.matcher = newCoreAt(t, rules, s.Matching, func(o *operator.Outcome) bool {
			if m.pass(o.Time().Sub(epoch)); o.Kind != operator.Row {
				m.decisions = append(m.decisions, decisionOf(o))
				return true
			}
			text, _ := o.AppendRow(nil, math.MaxInt)
			m.match(strings.TrimSuffix(string(text), "}"), numbersOf(o)...)
			return true
		})
	}
	return m
}

func second(n int) time.Duration { return time.Duration(n) * time.Second }

func (m *lookupModel) decide(what string, records ...int) {
	m.decisions = append(m.decisions, decision(m.now, what, records...))
}

func (m *lookupModel) tick(to time.Duration) {
	if m.matcher != nil {
		m.matcher.Tick(epoch.Add(to))
	}
	m.pass(to)
}

// pass ends the waits that are over by a time, each at its own.
func (m *lookupModel) pass(to time.Duration) {
	end := func(row *modelRow) time.Duration {
		if row.awaits == nil {
			return math.MaxInt64
		}
		return row.made + row.awaits.Wait + 1
	}
	for len(m.waiting) > 0 {
		row := slices.MinFunc(m.waiting, func(a, b *modelRow) int { return cmp.Compare(end(a), end(b)) })
		if end(row) > to {
			break
		}
		m.now = end(row)
		m.try(row)
	}
	m.now = to
}

func (m *lookupModel) add(s *lookupStep) {
	m.tick(second(s.At))
	input := spec.InputIndex(m.join, s.Input)
	settings, table := spec.Input(m.join, input), spec.TableOf(m.join, input)
	repeats := func(old *lookupStep) bool {
		return old.Input == s.Input && old.Key == s.Key && old.Field == s.Field && second(s.At-old.At) <= settings.Dedupe.Within
	}
	switch {
	case settings.Where != "" && s.Number%5 == 0 && (table == nil || !s.Gone || m.byV2):
		m.decide("filtered", s.Number)
		if table != nil && table.Filtered != spec.FilteredIgnore && s.Key != "" && !m.byV2 {
			removal := *s
			removal.Gone = true
			m.change(table, &removal)
		}
	case s.Key == "" && (table != nil || !spec.StandsAlone(m.join, input)):
		m.decide("deadno_key", s.Number)
	case table != nil:
		m.decide("changed", s.Number)
		m.change(table, s)
	case settings.Dedupe.By != nil && s.Field != "" && slices.ContainsFunc(m.passed, repeats):
		m.decide("repeated", s.Number)
	case m.matcher != nil:
		m.passed = append(m.passed, s)
		m.matcher.Add(s.record())
	default:
		m.passed = append(m.passed, s)
		m.match(fmt.Sprintf(`{"a":%d`, s.Number), s.Number)
	}
}

func (m *lookupModel) change(t *spec.Table, s *lookupStep) {
	m.passed = append(m.passed, s)
	unaffected := func(row *modelRow) bool {
		date := m.first(row).Time
		given, passed := row.lacks == s.Key && !s.Gone && (t.Time == "" || s.Time <= date), row.lacks == "" && m.settles(s, row.asked, date)
		return row.awaits != t || !given && !passed
	}
	for _, row := range slices.DeleteFunc(slices.Clone(m.waiting), unaffected) {
		m.try(row)
	}
}

// settles reports whether a history's change ends the wait of a row that has found its key.
func (m *lookupModel) settles(s *lookupStep, key string, date int) bool {
	return s.Time > date && (m.byV2 || s.Key == key) || second(min(s.Time, s.At)-date) > m.join.Lateness
}

// leftOut is the join's where, which reads the first source and perhaps the last table.
func (m *lookupModel) leftOut(found map[string]*lookupStep) bool {
	if last := found[m.whereReads()]; last != nil && last.Number%2 == 0 {
		return true
	}
	return m.join.Where != "" && found["a"] != nil && found["a"].Number%7 == 0
}

// whereReads returns the table that the join's where names, if any.
func (m *lookupModel) whereReads() string {
	if !strings.Contains(m.join.Where, "odd") {
		return ""
	}
	return m.join.Tables[len(m.join.Tables)-1].Name
}

// order returns the tables as they are looked up, with nil for the join's where.
func (m *lookupModel) order() (order []*spec.Table) {
	needed := m.whereReads()
	order = append(order, nil)
	for i := range slices.Backward(m.join.Tables) {
		if t := &m.join.Tables[i]; m.byV2 || t.Name == needed {
			order, needed = slices.Insert(order, 0, t), t.By[0][:1]
		} else {
			order = slices.Insert(order, slices.Index(order, nil)+1, t)
		}
	}
	return order
}

func (m *lookupModel) first(row *modelRow) *lookupStep { return &m.steps[row.members[0]-1] }

// line returns the waiting rows with the key of one.
func (m *lookupModel) line(row *modelRow) []*modelRow {
	key := m.first(row).Key
	return slices.DeleteFunc(slices.Clone(m.waiting), func(other *modelRow) bool { return key == "" || m.first(other).Key != key })
}

func (m *lookupModel) match(text string, members ...int) {
	row := &modelRow{made: m.now, members: members, text: text}
	if first := m.first(row); m.order()[0] == nil && m.leftOut(map[string]*lookupStep{first.Input: first}) {
		m.decide("filtered row", members...)
	} else if m.waiting = append(m.waiting, row); len(m.line(row)) <= 1 {
		m.try(row)
	}
}

// try decides a row and then those behind it, as far as it can.
func (m *lookupModel) try(row *modelRow) {
	what := m.lookUp(row)
	if what == "" {
		return
	}
	m.decide(what, row.members...)
	m.waiting = slices.DeleteFunc(m.waiting, func(other *modelRow) bool { return other == row })
	if behind := m.line(row); len(behind) > 0 {
		m.try(behind[0])
	}
}

// lookUp returns a row's fate, or nothing if it must wait.
func (m *lookupModel) lookUp(row *modelRow) string {
	first, text := m.first(row), row.text
	found := map[string]*lookupStep{first.Input: first}
	dead, drop := "dead row", "dropped row"
	if m.matcher == nil {
		dead, drop = "dead", "drop"
	}
	for _, t := range m.order() {
		if t == nil && m.leftOut(found) {
			return "filtered row"
		} else if t == nil {
			continue
		}
		key := ""
		if from, field, _ := strings.Cut(t.By[0], ":"); found[from] != nil {
			key = map[string]string{"k": found[from].Key, "f": found[from].Field}[field]
		}
		entry, mayWait := m.entry(t, key, first.Time), key != "" && t.Wait > 0 && m.now <= row.made+t.Wait
		later := func(s *lookupStep) bool { return s.Input == t.Name && m.settles(s, key, first.Time) }
		switch row.awaits, row.lacks, row.asked = t, "", key; {
		case mayWait && entry == nil:
			row.lacks = key
			return ""
		case mayWait && t.Time != "" && !slices.ContainsFunc(m.passed, later):
			return ""
		case entry != nil:
			found[t.Name] = entry
		case t.Optional:
		case t.Unmatched == spec.UnmatchedDrop:
			return drop + " in " + t.Name
		default:
			return dead + "not_found in " + t.Name
		}
	}
	for _, t := range m.join.Tables {
		if entry := found[t.Name]; entry != nil {
			text += fmt.Sprintf(`,%q:%d`, t.Name, entry.Number)
		} else {
			text += fmt.Sprintf(`,%q:null`, t.Name)
		}
	}
	if found["a"] == nil {
		return text + `,"triple":null}`
	}
	return text + fmt.Sprintf(`,"triple":%d}`, 3*first.Number)
}

// entry returns the change that a table holds for a key now, as of a date if it is a history.
func (m *lookupModel) entry(t *spec.Table, key string, date int) (found *lookupStep) {
	var changed time.Duration
	expired := func(now time.Duration) bool { return t.Expire > 0 && now >= changed+t.Expire }
	for _, s := range m.passed {
		if s.Input != t.Name || s.Key != key {
			continue
		}
		if expired(second(s.At)) {
			found = nil
		}
		if changed = second(s.At); t.Time == "" || s.Time <= date && (found == nil || s.Time >= found.Time) {
			found = s
		}
	}
	if found == nil || found.Gone || expired(m.now) {
		return nil
	}
	return found
}

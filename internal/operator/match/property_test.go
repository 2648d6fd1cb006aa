package match_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/testkit/property"
	"github.com/jetjoin/jetjoin/internal/version"
)

func checkEveryMode(t *testing.T, holds func(*rapid.T, scenario)) {
	t.Parallel()
	for _, match := range modes {
		for _, timed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,timed=%t", match, timed), rapid.MakeCheck(func(t *rapid.T) {
				holds(t, drawScenario(t, scope{match: match, timed: timed}))
			}))
		}
	}
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

func TestCoreDecidesAsTheModel(t *testing.T) {
	checkEveryMode(t, func(t *rapid.T, s scenario) {
		if s.Capacity != math.MaxInt { // the model evicts the oldest: see overflow_test.go for today's rule
			s.Rules = min(s.Rules, version.Second)
		}
		p := newPlayer(t, s)
		m := &model{join: p.core.Spec(), capacity: s.Capacity, clock: unknown, holdsLate: s.Rules >= version.Second && p.core.Spec().Timed()}
		compare := func(when string) {
			if got, want := sorted(p.decisions), sorted(m.decisions); !slices.Equal(got, want) {
				t.Fatalf("%s\n%+v\n%s:\ncore  %q\nmodel %q", s.File, s.Steps, when, got, want)
			}
			if got, want := p.core.Summary().Held, len(m.held); got != want {
				t.Fatalf("%s\n%s: the core holds %d records, the model %d", s.File, when, got, want)
			}
			p.decisions, m.decisions = nil, nil
		}
		for i, step := range s.Steps {
			p.play(i, step)
			p.hand(step.Then)
			if m.tick(step.At); !step.Tick {
				m.add(step.modelRecord(i))
			}
			compare(fmt.Sprintf("at sequence %d, %+v", firstSeq+i, step))
		}
		p.core.End()
		m.end()
		compare("at the end")
		p.checkSettledOnce(s)
	})
}

func TestOtherSettingsLoseNoRecord(t *testing.T) {
	checkEveryMode(t, func(t *rapid.T, s scenario) {
		p := newPlayer(t, s)
		join := p.core.Spec()
		for i, step := range s.Steps {
			if p.play(i, step); step.Then == byReconfigure {
				p.file, _ = drawFile(t, scope{match: join.Match, timed: join.Timed()}, len(join.Sources), 0)
				p.hand(byReconfigure)
			}
		}
		p.core.End()
		p.checkSettledOnce(s)
	})
}

// Replay depends on this: not even the order or the wording of outcomes may differ.
func TestTicksAndHandoversChangeNoOutcome(t *testing.T) {
	checkEveryMode(t, func(t *rapid.T, s scenario) {
		plain, disturbed := newPlayer(t, s), newPlayer(t, s)
		for i, step := range s.Steps {
			early := time.Duration(rapid.IntRange(0, 50).Draw(t, "early")) * 500 * time.Millisecond
			disturbed.core.Tick(step.logTime().Add(-early - time.Nanosecond))
			disturbed.core.Tick(step.logTime().Add(-early))
			disturbed.play(i, step)
			disturbed.hand(step.Then)
			if !step.Tick || i == len(s.Steps)-1 {
				plain.play(i, step)
			}
		}
		plain.core.End()
		disturbed.core.End()
		if !slices.Equal(disturbed.outcomes, plain.outcomes) {
			t.Fatalf("%s\ndisturbed:\n%s\nplain:\n%s", s.File, strings.Join(disturbed.outcomes, "\n"), strings.Join(plain.outcomes, "\n"))
		}
	})
}

func TestNextTickIsNeverTooLate(t *testing.T) {
	checkEveryMode(t, func(t *rapid.T, s scenario) {
		p := newPlayer(t, s)
		var log time.Time
		tickAsAsked := func(until time.Time) {
			for next, waiting := p.core.NextTick(); waiting && !next.After(until); next, waiting = p.core.NextTick() {
				if !next.After(log) {
					t.Fatalf("%s\nthe log is at %s, and NextTick is %s", s.File, log, next)
				}
				before := len(p.outcomes)
				if p.core.Tick(next.Add(-time.Nanosecond)); len(p.outcomes) > before {
					t.Fatalf("%s\nNextTick is %s, but %q was due earlier", s.File, next, p.outcomes[before:])
				}
				log = next
				p.core.Tick(next)
			}
			before := len(p.outcomes)
			if p.core.Tick(until); len(p.outcomes) > before {
				t.Fatalf("%s\n%q was due by %s, and no tick was asked for", s.File, p.outcomes[before:], until)
			}
			log = until
		}
		for i, step := range s.Steps {
			tickAsAsked(step.logTime())
			p.play(i, step)
		}
		if tickAsAsked(epoch.Add(time.Hour)); p.core.Summary().Held > 0 {
			t.Fatalf("%s\n%d records outlast an hour's silence", s.File, p.core.Summary().Held)
		}
	})
}

func TestMatchAllGivesTheRowsOfSQL(t *testing.T) {
	t.Parallel()
	for _, timed := range []bool{false, true} {
		t.Run(fmt.Sprint("timed=", timed), rapid.MakeCheck(func(t *rapid.T) {
			s := drawScenario(t, scope{match: spec.MatchAll, timed: timed, lossless: true})
			p := newPlayer(t, s)
			tables := make([][]*modelRecord, len(p.core.Spec().Sources))
			for i, step := range s.Steps {
				if p.play(i, step); !step.Tick {
					tables[step.Source] = append(tables[step.Source], step.modelRecord(i))
				}
				p.hand(step.Then)
			}
			p.core.End()
			rows := slices.DeleteFunc(p.decisions, func(d string) bool { return d[0] != '{' })
			if got, want := sorted(rows), sorted(sqlJoin(p.core.Spec(), tables)); !slices.Equal(got, want) {
				t.Fatalf("%s\ncore %q\nSQL  %q", s.File, got, want)
			}
		}))
	}
}

// However records are delayed, a row with nulls is one of SQL's over
// the records that arrived before it was made.
func TestLateRecordsGiveNoFalseRow(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		s := drawScenario(t, scope{match: spec.MatchAll, timed: true})
		s.Rules = version.Newest
		p := newPlayer(t, s)
		tables := make([][]*modelRecord, len(p.core.Spec().Sources))
		check := func() {
			for _, d := range p.decisions {
				if strings.Contains(d, "null") && !slices.Contains(sqlJoin(p.core.Spec(), tables), d) {
					t.Fatalf("%s\n%s is false", s.File, d)
				}
			}
			p.decisions = nil
		}
		for i, step := range s.Steps {
			p.core.Tick(step.logTime())
			check()
			p.play(i, step)
			// The record may close a window before it is placed, or have a row at once.
			before := sqlJoin(p.core.Spec(), tables)
			p.decisions = slices.DeleteFunc(p.decisions, func(d string) bool { return slices.Contains(before, d) })
			if !step.Tick {
				tables[step.Source] = append(tables[step.Source], step.modelRecord(i))
			}
			check()
			p.hand(step.Then)
		}
		p.core.End()
		check()
	})
}

// sqlJoin is a JOIN b ON … JOIN c ON … over whole tables.
func sqlJoin(join *spec.Spec, tables [][]*modelRecord) (texts []string) {
	var rows [][]*modelRecord
	for _, a := range tables[0] {
		rows = append(rows, []*modelRecord{a})
	}
	for source := 1; source < len(tables); source++ {
		var joined [][]*modelRecord
		on := func(row []*modelRecord, b *modelRecord) bool {
			return b.key != "" && (&model{join: join}).match(row[0], b)
		}
		for _, row := range rows {
			for _, b := range tables[source] {
				if on(row, b) {
					joined = append(joined, append(slices.Clone(row), b))
				}
			}
			if join.Sources[source].Optional && !slices.ContainsFunc(tables[source], func(b *modelRecord) bool { return on(row, b) }) {
				joined = append(joined, row)
			}
		}
		for _, b := range tables[source] {
			if join.Sources[0].Optional && !slices.ContainsFunc(rows, func(row []*modelRecord) bool { return on(row, b) }) {
				joined = append(joined, []*modelRecord{b})
			}
		}
		rows = joined
	}
	for _, row := range rows {
		texts = append(texts, rowText(join, row))
	}
	return texts
}

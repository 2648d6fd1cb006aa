package match_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// checkLookups draws the mode too, which keeps the tests quick.
func checkLookups(t *testing.T, wild bool, property func(*rapid.T, lookupScope, lookupScenario)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		sc := lookupScope{match: rapid.SampledFrom(append([]spec.Match{""}, modes...)).Draw(t, "match"), timed: rapid.IntRange(0, 2).Draw(t, "timed") != 1, wild: wild}
		property(t, sc, drawLookups(t, sc))
	})
}

func TestLookupsAreAsTheModel(t *testing.T) {
	checkLookups(t, false, func(t *rapid.T, _ lookupScope, s lookupScenario) {
		rules := rapid.SampledFrom([]version.Number{version.Newest, version.Newest, version.Second}).Draw(t, "rules")
		p, m := newLookupPlayer(t, rules, s.File), newLookupModel(t, s, rules)
		compare := func(steps []lookupStep) {
			if got, want := sorted(p.decisions), sorted(m.decisions); !slices.Equal(got, want) {
				t.Fatalf("%s\nafter %+v:\ncore  %q\nmodel %q", s.File, steps, got, want)
			}
			waiting := 0
			for _, table := range p.core.Stats().Tables {
				waiting += table.Waiting
			}
			if waiting != len(m.waiting) {
				t.Fatalf("%s\nafter %+v:\n%d rows wait in the core, %d in the model", s.File, steps, waiting, len(m.waiting))
			}
			p.decisions, m.decisions = nil, nil
		}
		for i := range s.Steps {
			p.disturb(&s.Steps[i])
			m.add(&s.Steps[i])
			compare(s.Steps[:i+1])
		}
		p.core.Tick(epoch.Add(48 * time.Hour))
		m.tick(48 * time.Hour)
		compare(s.Steps)
		p.finish(s)
	})
}

// Replay depends on this: not even the order, the time or the wording of outcomes may differ.
func TestTicksAndHandoversChangeNoLookup(t *testing.T) {
	checkLookups(t, true, func(t *rapid.T, _ lookupScope, s lookupScenario) {
		plain, disturbed := newLookupPlayer(t, version.Newest, s.File), newLookupPlayer(t, version.Newest, s.File)
		for i := range s.Steps {
			plain.play(&s.Steps[i])
			disturbed.disturb(&s.Steps[i])
			// A row that a deadline makes may pass the limit by its own records, until the next record comes in.
			join, found := plain.core.Spec(), plain.core.Reader().Last()
			entered := found.Source < len(join.Sources) && !found.Filtered && found.Reason == "" && join.Sources[found.Source].Dedupe.By == nil
			if held, limit := plain.core.Summary().Bytes, join.WaitingLimit(); entered && held > limit {
				t.Fatalf("%s\n%d bytes wait, and the limit is %d", s.File, held, limit)
			}
		}
		for _, p := range []*lookupPlayer{plain, disturbed} {
			p.finish(s)
			p.outcomes = append(p.outcomes, fmt.Sprint(p.core.Stats().Tables, p.core.Stats().Forgotten))
		}
		if !slices.Equal(disturbed.outcomes, plain.outcomes) {
			t.Fatalf("%s\ndisturbed:\n%s\nplain:\n%s", s.File, strings.Join(disturbed.outcomes, "\n"), strings.Join(plain.outcomes, "\n"))
		}
	})
}

func TestOtherLookupSettingsLoseNoRecord(t *testing.T) {
	checkLookups(t, true, func(t *rapid.T, sc lookupScope, s lookupScenario) {
		p := newLookupPlayer(t, version.Newest, s.File)
		for i := range s.Steps {
			if was := p.core.Spec(); s.Steps[i].Then == byReconfigure {
				_, file := drawLookupFile(t, sc, len(was.Sources), len(was.Tables))
				next := parse(t, file)
				for i := range next.Tables {
					next.Tables[i].By, next.Tables[i].Time = was.Tables[i].By, was.Tables[i].Time // which are fixed
				}
				var err error
				if err = p.core.Reconfigure(next); err != nil {
					t.Fatal(err)
				}
			}
			p.play(&s.Steps[i])
		}
		p.finish(s)
	})
}

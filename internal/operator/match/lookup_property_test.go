package match_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/testkit/property"
	"github.com/jetjoin/jetjoin/internal/version"
)

// checkLookups draws the mode too, which keeps the tests quick.
func checkLookups(t *testing.T, wild bool, holds func(*rapid.T, lookupScope, lookupScenario)) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		sc := lookupScope{match: rapid.SampledFrom(append([]spec.Match{""}, modes...)).Draw(t, "match"), timed: rapid.IntRange(0, 2).Draw(t, "timed") != 1, wild: wild}
		holds(t, sc, drawLookups(t, sc))
	})
}

func TestLookupsAreAsTheModel(t *testing.T) {
	checkLookups(t, false, func(t *rapid.T, _ lookupScope, s lookupScenario) {
		rules := rapid.SampledFrom([]version.Number{version.Newest, version.Newest, version.Second}).Draw(t, "rules")
		players, m := lookupPlayers(t, rules, s.File), newLookupModel(t, s, rules)
		compare := func(steps []lookupStep) {
			for n, p := range players {
				if got, want := sorted(p.decisions), sorted(m.decisions); !slices.Equal(got, want) {
					t.Fatalf("%s\nafter %+v:\ncore %d %q\nmodel  %q", s.File, steps, n, got, want)
				}
				waiting := 0
				for _, table := range p.core.Stats().Tables {
					waiting += table.Waiting
				}
				if waiting != len(m.waiting) {
					t.Fatalf("%s\nafter %+v:\n%d rows wait in core %d, %d in the model", s.File, steps, waiting, n, len(m.waiting))
				}
				p.decisions = nil
			}
			m.decisions = nil
		}
		for i := range s.Steps {
			for _, p := range players {
				p.disturb(&s.Steps[i])
			}
			m.add(&s.Steps[i])
			compare(s.Steps[:i+1])
		}
		for _, p := range players {
			p.core.Tick(epoch.Add(48 * time.Hour))
		}
		m.tick(48 * time.Hour)
		compare(s.Steps)
		finishAlike(t, s, players...)
	})
}

// finishAlike ends the input, and checks that all the players have had the outcomes of the first.
func finishAlike(t *rapid.T, s lookupScenario, players ...*lookupPlayer) {
	for n, p := range players {
		if p.finish(s); !slices.Equal(p.outcomes, players[0].outcomes) {
			t.Fatalf("%s\ncore %d:\n%s\ncore 0:\n%s", s.File, n, strings.Join(p.outcomes, "\n"), strings.Join(players[0].outcomes, "\n"))
		}
	}
}

// Replay depends on this: not even the order, the time or the wording of outcomes may differ.
func TestTicksHandoversAndSpillsChangeNoLookup(t *testing.T) {
	checkLookups(t, true, func(t *rapid.T, _ lookupScope, s lookupScenario) {
		plain, disturbed := newLookupPlayer(t, version.Newest, s.File, cold.None), lookupPlayers(t, version.Newest, s.File)
		for i := range s.Steps {
			plain.play(&s.Steps[i])
			for _, p := range disturbed {
				p.disturb(&s.Steps[i])
			}
			// A row that a deadline makes may pass the limit by its own records, until the next record comes in.
			join, found := plain.core.Spec(), plain.core.Reader().Last()
			entered := found.Source < len(join.Sources) && !found.Filtered && found.Reason == "" && join.Sources[found.Source].Dedupe.By == nil
			if held, limit := plain.core.Summary().Bytes, join.WaitingLimit(); entered && held > limit {
				t.Fatalf("%s\n%d bytes wait, and the limit is %d", s.File, held, limit)
			}
		}
		all := append([]*lookupPlayer{plain}, disturbed...)
		for _, p := range all {
			var held []string
			for _, step := range s.Steps[max(len(s.Steps)-5, 0):] {
				for h := range p.core.HeldOf([]string{step.Key}) {
					held = append(held, fmt.Sprint(h.Seq, h.Settled, h.Missing(), h.Until()))
				}
			}
			summary := p.core.Summary()
			p.outcomes = append(p.outcomes, fmt.Sprint(held, summary.Held, summary.Bytes, summary.Clock, p.core.CountUnsettled()))
			p.core.End()
			p.outcomes = append(p.outcomes, fmt.Sprint(p.core.Stats().Tables, p.core.Stats().Forgotten))
		}
		finishAlike(t, s, all...)
	})
}

func TestOtherLookupSettingsLoseNoRecord(t *testing.T) {
	checkLookups(t, true, func(t *rapid.T, sc lookupScope, s lookupScenario) {
		players := lookupPlayers(t, version.Newest, s.File)
		for i := range s.Steps {
			if was := players[0].core.Spec(); s.Steps[i].Then == byReconfigure {
				_, file := drawLookupFile(t, sc, len(was.Sources), len(was.Tables))
				next := parse(t, file)
				for i := range next.Tables {
					next.Tables[i].By, next.Tables[i].Time = was.Tables[i].By, was.Tables[i].Time // which are fixed
				}
				for _, p := range players {
					if err := p.core.Reconfigure(next); err != nil {
						t.Fatal(err)
					}
				}
			}
			for _, p := range players {
				p.play(&s.Steps[i])
			}
		}
		finishAlike(t, s, players...)
	})
}

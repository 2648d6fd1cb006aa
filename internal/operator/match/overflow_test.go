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
	"github.com/jetjoin/jetjoin/internal/version"
)

// timedCost is what a record of a timedShard counts against max_waiting.
const timedCost = len(`{"k":100000,"t":1709546400000}`) + len("100000") + 128

func TestATenthOverMaxWaitingCostsAboutATenthOfABurst(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"one", "all"} {
		s := newTimedShard(t, fmt.Sprintf("name: j\nshards: 1\nkey: k\nmatch: %s\nsources: {a: , b: }\nselect: [t]\nmax_waiting: %d", mode, 9009*timedCost), cold.None)
		for _, source := range []string{"a", "b"} {
			for key := range 10_000 {
				s.add(source, key, 0, 0)
			}
		}
		if s.core.End(); s.tally[`{"t":1709546400000}`] != 9009 || s.tally["timeout"] != 0 {
			t.Errorf("match: %s gave %v, want 9009 rows and no timeout", mode, s.tally)
		}
	}
}

func TestATenthOverMaxWaitingCostsAboutATenthOfASteadyFlow(t *testing.T) {
	t.Parallel()
	const keys, lag = 6000, 500 // a key's partners come 500 keys later, which is 5 s
	for _, c := range []struct {
		settings       string
		partners, held int
	}{
		{"retries: 0\nsources: {a: , b: {optional: true}}\ncompute: {n: 'b == nil ? 0 : 1'}", 1, lag},
		{"match: all\nsources: {a: , b: {optional: true, before: 0s, after: 10s}}\ncompute: {n: 'b == nil ? 0 : 1'}", 1, 2 * lag},
		{"match: collect\nsources: {a: , b: {optional: true, before: 0s, after: 10s}}\ncompute: {n: len(b)}", 4, 6 * lag},
	} {
		s := newTimedShard(t, fmt.Sprintf("name: j\nshards: 1\nkey: k\ntimeout: 10s\nselect: [n]\nmax_waiting: %d\n%s", c.held*timedCost*10/11, c.settings), cold.None)
		for step := range keys + lag {
			at := time.Duration(step) * 10 * time.Millisecond
			for i := 0; i < c.partners && step >= lag; i++ {
				s.add("b", step-lag, at, at)
			}
			if step < keys {
				s.add("a", step, at, at)
			}
		}
		s.core.End()
		if whole := s.tally[fmt.Sprintf(`{"n":%d}`, c.partners)]; whole < keys*85/100 || whole == keys || len(s.tally) != 2 {
			t.Errorf("%s\ngave %v, want about nine in ten rows whole, and otherwise only overflow", c.settings, s.tally)
		}
	}
}

func TestOverflowGivesNoRowThatRoomWouldNot(t *testing.T) {
	t.Parallel()
	for _, mode := range []spec.Match{spec.MatchAll, spec.MatchCollect} { // with one, a record that is gone frees its partner for another
		for _, timed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,timed=%t", mode, timed), rapid.MakeCheck(func(t *rapid.T) {
				s := drawScenario(t, scope{match: mode, timed: timed, lossless: true, picks: true})
				s.Rules = version.Newest
				roomy := newPlayer(t, s)
				s.File += fmt.Sprint("\nmax_waiting: ", rapid.IntRange(1, 8).Draw(t, "capacity")*recordCost)
				tight := newPlayer(t, s)
				for _, p := range []*player{roomy, tight} {
					for i, step := range s.Steps {
						p.play(i, step)
					}
					p.core.End()
				}
				tight.checkSettledOnce(s)
				for _, d := range tight.decisions {
					if strings.HasPrefix(d, "{") && !slices.Contains(roomy.decisions, d) {
						t.Fatalf("%s\n%s is false:\n%s", s.File, d, strings.Join(tight.outcomes, "\n"))
					}
				}
			}))
		}
	}
}

package match_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

var allCold = flag.Bool("all-cold", false, "play every history with a cold part too, which takes a file for each step")

// coldHistories is how many histories of each mode are played with a cold part.
func coldHistories() int {
	if *allCold {
		return 150
	}
	return 12
}

// state is what a core says of itself that must not depend on where its records are.
func (p *player) state(key string) string {
	summary := p.core.Summary()
	next, _ := p.core.NextTick()
	lines := []string{fmt.Sprint(summary.Held, summary.Bytes, next, p.core.CountUnsettled())}
	if key != "" {
		for h := range p.core.HeldOf([]string{key}) {
			lines = append(lines, fmt.Sprint(h.Position, h.Until(), h.Missing()))
		}
	}
	return strings.Join(lines, "; ")
}

func TestTheColdPartChangesNoOutcome(t *testing.T) {
	for _, mode := range modes {
		for _, timed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,timed=%t", mode, timed), func(t *testing.T) {
				t.Parallel()
				scenarios := rapid.Custom(func(t *rapid.T) scenario { return drawScenario(t, scope{match: mode, timed: timed, picks: true}) })
				for seed := range coldHistories() {
					s := scenarios.Example(seed)
					s.Rules = version.Newest
					want := playWith(t, s, cold.None)
					for _, store := range []cold.Store{spilltest.Tiny(t), spilltest.Random(t, uint64(seed))} {
						if got := playWith(t, s, store); !slices.Equal(got, want) {
							t.Fatalf("seed %d\n%s\nwith a cold part:\n%s\nwithout:\n%s", seed, s.File, strings.Join(got, "\n"), strings.Join(want, "\n"))
						}
					}
				}
			})
		}
	}
}

func playWith(t *testing.T, s scenario, store cold.Store) []string {
	p := newColdPlayer(t, s, store)
	for i, step := range s.Steps {
		p.play(i, step)
		p.hand(step.Then)
		p.outcomes = append(p.outcomes, p.state(map[int]string{3: step.Key}[i%7]))
	}
	p.core.End()
	p.checkSettledOnce(s)
	return p.outcomes
}

func TestTranscriptsKeepTheirPinsWithAColdPart(t *testing.T) {
	t.Parallel()
	pins := readPins(t, version.Newest)
	for name, script := range transcripts(t, version.Newest) {
		tr := &transcript{t: lenient{t}, rules: version.Newest, store: spilltest.Tiny(t)}
		if tr.play(script); fmt.Sprintf("%016x", tr.hash) != pins[name] {
			t.Errorf("%q decides differently with a cold part", name)
		}
	}
}

// timedShard gives a core records with times of their own, and tallies its outcomes.
type timedShard struct {
	core  *match.Join
	seq   uint64
	tally map[string]int // by row, or else by reason
}

func newTimedShard(t *testing.T, file string, store cold.Store) *timedShard {
	s := &timedShard{tally: map[string]int{}}
	s.core = newColdCore(t, version.Newest, file, store, s.note)
	return s
}

func (s *timedShard) note(o *operator.Outcome) bool {
	switch o.Kind {
	case operator.Row:
		row, _ := o.AppendRow(nil, 1000)
		s.tally[string(row)]++
	case operator.Dead:
		s.tally[string(o.Reason)]++
	}
	return true
}

func (s *timedShard) record(source string, key int, stored, dated time.Duration) *record.Record {
	s.seq++
	s.core.Tick(epoch.Add(stored))
	return &record.Record{
		Position: record.Position{Seq: s.seq}, Source: source, Stored: epoch.Add(stored),
		Data: fmt.Appendf(nil, `{"k":%d,"t":%d}`, 100_000+key, epoch.Add(dated).UnixMilli()),
	}
}

func (s *timedShard) add(source string, key int, stored, dated time.Duration) {
	s.core.Add(s.record(source, key, stored, dated))
}

// TestALaggingProducerGetsTheRowsThatLackNothing has 20,000 punctual rows, and then 200 anchors that are just as old.
// Of those, 150 bring both their partners, and 50 had one partner on time, which has expired. One of those is retried.
func TestALaggingProducerGetsTheRowsThatLackNothing(t *testing.T) {
	t.Parallel()
	const file = "name: j\nshards: 1\nkey: k\nmatch: collect\ntimeout: 1s\nlateness: 0s\nsources: {a: {time: t}, b: {time: t}}\ncompute: {n: len(b)}\nselect: [n]\nkeep: "
	for keep, want := range map[string]string{
		"1d":  `map[late:102 timeout:50 {"n":1}:20000 {"n":2}:150]`,
		"10s": `map[late:552 timeout:50 {"n":1}:20000]`, // the shard has forgotten what expired then
	} {
		for _, spills := range []bool{false, true} {
			store := cold.None
			if spills {
				store = spilltest.Never(t)
			}
			s := newTimedShard(t, file+keep, store)
			for key := range 50 {
				s.add("b", 20_000+key, 0, 0)
			}
			for key := range 20_000 {
				at := time.Duration(key) * 10 * time.Millisecond
				s.add("a", key, at, at)
				if s.add("b", key, at, at); spills && key%7000 == 6999 {
					s.core.Spill()
					s.core, store = restart(t, s.core, store, s.note)
				}
			}
			for key := 20_000; key < 20_200; key++ {
				s.add("a", key, 200*time.Second, 0)
				if s.add("b", key, 200*time.Second, 0); key >= 20_050 {
					s.add("b", key, 200*time.Second, 0)
				}
			}
			s.core.Tick(epoch.Add(time.Hour))
			s.core.AddAgain(s.record("a", 20_000, time.Hour, 0))
			s.core.AddAgain(s.record("b", 20_000, time.Hour, 0))
			s.core.End()
			if got := fmt.Sprint(s.tally); got != want {
				t.Errorf("keep: %s, spills: %t: got %s, want %s", keep, spills, got, want)
			}
		}
	}
}

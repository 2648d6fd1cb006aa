package match_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// scenario is a join file and a log. Its times are seconds from epoch.
type scenario struct {
	Rules    version.Number
	File     string
	Capacity int // how many records max_waiting has room for
	Steps    []step
}

// step moves the log's time on, and then adds a record unless it is a tick.
type step struct {
	At           int
	Tick         bool
	Source, Time int
	Key          string
	Then         handover
}

// handover is a way for a core's state to pass to another core.
type handover int

const (
	stay handover = iota
	bySnapshot
	byReconfigure
)

const (
	// firstSeq gives all records three digits, and so one size.
	firstSeq = 100
	// pack is how many records share a message. The model numbers them straight through.
	pack         = 3
	recordFormat = `{"k":%q,"n":%d,"t":%d}`
	recordCost   = len(`{"k":"x","n":100,"t":1709546400}`) + len("x") + 128
)

// scope says which scenarios to draw.
type scope struct {
	match spec.Match
	timed bool
	// lossless rules out what loses matches: overflow, idle sources, and more
	// disorder than lateness allows for.
	lossless bool
	picks    bool // sources may have pick, which the model lacks
}

func drawScenario(t *rapid.T, sc scope) (s scenario) {
	sources, disorder := rapid.IntRange(2, 4).Draw(t, "sources"), rapid.IntRange(0, 15).Draw(t, "disorder")
	s.Rules = rapid.SampledFrom([]version.Number{version.Newest, version.Newest, version.Second, version.First}).Draw(t, "rules")
	s.File, s.Capacity = drawFile(t, sc, sources, disorder)
	s.Steps = rapid.SliceOfN(stepOf(sources, disorder), rapid.IntRange(0, 40).Draw(t, "least steps"), 60).Draw(t, "steps")
	at := 0
	for i := range s.Steps {
		at += s.Steps[i].At
		s.Steps[i].At = at
		if !sc.lossless { // a clock that is fast, and a producer that lags
			s.Steps[i].Time += rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 20, -20, -20, -45}).Draw(t, "skew")
		}
		if s.Steps[i].Time += at; !sc.timed {
			s.Steps[i].Time = at
		}
	}
	return s
}

func drawFile(t *rapid.T, sc scope, sources, disorder int) (text string, capacity int) {
	between := func(least, most int, label string) int { return rapid.IntRange(least, most).Draw(t, label) }
	capacity = math.MaxInt
	file := []string{"name: test", "shards: 1", "key: k", "match: " + string(sc.match)}
	if !sc.lossless && between(0, 3, "overflow") == 3 {
		capacity = between(0, 8, "capacity")
		file = append(file, fmt.Sprint("max_waiting: ", max(capacity*recordCost, 1)))
	}
	if sc.match == spec.MatchOne {
		file = append(file, fmt.Sprintf("timeout: %ds\nretries: %d\nduplicates: %s",
			between(1, 6, "timeout"), between(0, 2, "retries"), rapid.SampledFrom([]string{"reject", "replace"}).Draw(t, "duplicates")))
	}
	switch {
	case sc.timed && sc.lossless:
		file = append(file, fmt.Sprintf("lateness: %ds\nidle: 1d", disorder))
	case sc.timed:
		file = append(file, fmt.Sprintf("lateness: %ds\nidle: %ds", between(0, 5, "lateness"), between(1, 20, "idle")))
	}
	return strings.Join(append(file, drawSources(t, sc, sources)...), "\n"), capacity
}

func drawSources(t *rapid.T, sc scope, sources int) (file []string) {
	var columns []string
	file = append(file, "sources:")
	for i, name := range strings.Split("abcd"[:sources], "") {
		columns = append(columns, name+":n as "+name)
		file = append(file, "  "+name+":", "    unmatched: "+rapid.SampledFrom([]string{"dead", "drop"}).Draw(t, "unmatched"))
		if i > 0 || sc.match == spec.MatchOne || sc.match == spec.MatchAll && sources == 2 && !sc.picks {
			file = append(file, fmt.Sprint("    optional: ", rapid.Bool().Draw(t, "optional")))
		}
		if i > 0 && sc.match != spec.MatchOne {
			file = append(file, fmt.Sprintf("    before: %ds\n    after: %ds", rapid.IntRange(0, 8).Draw(t, "before"), rapid.IntRange(0, 8).Draw(t, "after")))
		}
		if i > 0 && sc.match != spec.MatchOne && sc.picks {
			file = append(file, rapid.SampledFrom([]string{"", "", "", "    pick: first", "    pick: last", "    pick: nearest"}).Draw(t, "pick"))
		}
		if sc.timed {
			file = append(file, "    time: t")
		}
	}
	return append(file, "select: ["+strings.Join(columns, ", ")+"]")
}

// stepOf draws steps whose At counts from the step before, and Time from At.
func stepOf(sources, disorder int) *rapid.Generator[step] {
	return rapid.Custom(func(t *rapid.T) step {
		return step{
			At:     rapid.SampledFrom([]int{0, 0, 1, 0, 1, 0, 1, 2, 3, 0, 5, 25, 1}).Draw(t, "pause"),
			Tick:   rapid.IntRange(0, 7).Draw(t, "tick") == 5,
			Source: rapid.IntRange(0, sources-1).Draw(t, "source"),
			Time:   -rapid.IntRange(0, disorder).Draw(t, "age"),
			Key:    rapid.SampledFrom([]string{"x", "x", "y", "x", "y", "z", "", "x"}).Draw(t, "key"),
			Then:   rapid.SampledFrom([]handover{stay, stay, stay, stay, stay, stay, bySnapshot, byReconfigure, stay}).Draw(t, "then"),
		}
	})
}

func (s step) logTime() time.Time { return epoch.Add(time.Duration(s.At) * time.Second) }

func (s step) modelRecord(i int) *modelRecord {
	return &modelRecord{seq: firstSeq + i, source: s.Source, key: s.Key, time: s.Time}
}

// player feeds a scenario to a core, and words its outcomes as the model does.
type player struct {
	t         rapid.TB
	store     cold.Store
	file      string
	core      *match.Join
	decisions []string
	outcomes  []string    // in full, with what the model does not decide
	settled   map[int]int // by sequence: how often
}

func newPlayer(t rapid.TB, s scenario) *player { return newColdPlayer(t, s, cold.None) }

func newColdPlayer(t rapid.TB, s scenario, store cold.Store) *player {
	p := &player{t: t, store: store, file: s.File, settled: map[int]int{}}
	p.core = newColdCore(t, s.Rules, s.File, store, p.note)
	return p
}

func (p *player) play(i int, s step) {
	if p.core.Tick(s.logTime()); s.Tick {
		return
	}
	p.core.Add(&record.Record{
		Position: record.Position{Seq: uint64(firstSeq+i) / pack, Index: uint32(firstSeq+i) % pack}, Source: p.core.Spec().Sources[s.Source].Name, Stored: s.logTime(),
		Data: fmt.Appendf(nil, recordFormat, s.Key, firstSeq+i, epoch.Unix()+int64(s.Time)),
	})
}

func (p *player) hand(over handover) {
	switch over {
	case bySnapshot:
		p.core, p.store = restart(p.t, p.core, p.store, p.note)
	case byReconfigure:
		p.core = reconfigure(p.t, p.core, p.file)
	}
}

func (p *player) checkSettledOnce(s scenario) {
	for i, step := range s.Steps {
		if times := p.settled[firstSeq+i]; !step.Tick && times != 1 {
			p.t.Fatalf("%s\nsequence %d was settled %d times", s.File, firstSeq+i, times)
		}
	}
}

func (p *player) note(o *operator.Outcome) bool {
	p.outcomes = append(p.outcomes, fmt.Sprint(describe(o), o.Missing(), o.Wait))
	what := map[operator.Kind]string{operator.Dead: string(o.Reason), operator.Drop: "drop", operator.Timeout: "nak"}[o.Kind]
	for _, m := range o.Members {
		seq := int(m.Seq)*pack + int(m.Index)
		if m.Settled {
			p.settled[seq]++
		}
		if o.Kind != operator.Row && !o.Last {
			p.decisions = append(p.decisions, fmt.Sprint(what, " ", seq))
		}
	}
	if o.Kind == operator.Row {
		for i, source := range p.core.Spec().Sources {
			if !source.Optional && !slices.ContainsFunc(o.Members, func(m operator.Member) bool { return m.Source == i }) {
				p.t.Fatalf("%s\n%s lacks the required source %s", p.file, describe(o), source.Name)
			}
		}
		row, _ := o.AppendRow(nil, math.MaxInt)
		p.decisions = append(p.decisions, string(row))
	}
	return true
}

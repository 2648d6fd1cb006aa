package join_test

import (
	"fmt"
	"math"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/pkg/join"
)

// scenario is a join file and a log. Its times are seconds from epoch.
type scenario struct {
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
	firstSeq     = 100
	recordFormat = `{"k":%q,"n":%d,"t":%d}`
	recordCost   = len(`{"k":"x","n":100,"t":1709546400}`) + len("x") + 128
)

// scope says which scenarios to draw.
type scope struct {
	match join.Match
	timed bool
	// lossless rules out what loses matches: overflow, idle sources, and more
	// disorder than lateness allows for.
	lossless bool
}

func drawScenario(t *rapid.T, sc scope) scenario {
	between := func(least, most int, label string) int { return rapid.IntRange(least, most).Draw(t, label) }
	s := scenario{Capacity: math.MaxInt}
	sources, disorder := between(2, 4, "sources"), between(0, 15, "disorder")
	file := []string{"name: test", "shards: 1", "key: k", "match: " + string(sc.match)}
	if !sc.lossless && between(0, 3, "overflow") == 3 {
		s.Capacity = between(0, 8, "capacity")
		file = append(file, fmt.Sprint("max_waiting: ", s.Capacity*recordCost+between(0, 1, "spare")+1-min(s.Capacity, 1)))
	}
	if sc.match == join.MatchOne {
		file = append(file, fmt.Sprintf("timeout: %ds\nretries: %d\nduplicates: %s",
			between(1, 6, "timeout"), between(0, 2, "retries"), rapid.SampledFrom([]string{"reject", "replace"}).Draw(t, "duplicates")))
	}
	switch {
	case sc.timed && sc.lossless:
		file = append(file, fmt.Sprintf("lateness: %ds\nidle: 1d", disorder))
	case sc.timed:
		file = append(file, fmt.Sprintf("lateness: %ds\nidle: %ds", between(0, 5, "lateness"), between(1, 20, "idle")))
	}
	s.File = strings.Join(file, "\n") + drawSources(t, sc, sources)

	s.Steps = rapid.SliceOfN(stepOf(sources, disorder), between(0, 40, "least steps"), 60).Draw(t, "steps")
	at := 0
	for i := range s.Steps {
		at += s.Steps[i].At
		s.Steps[i].At = at
		if s.Steps[i].Time += at; !sc.timed {
			s.Steps[i].Time = at
		}
	}
	return s
}

func drawSources(t *rapid.T, sc scope, sources int) string {
	var columns []string
	text := "\nsources:\n"
	for i, name := range strings.Split("abcd"[:sources], "") {
		columns = append(columns, name+":n as "+name)
		text += "  " + name + ":\n    unmatched: " + rapid.SampledFrom([]string{"dead", "drop"}).Draw(t, "unmatched") + "\n"
		if i > 0 || sc.match == join.MatchOne || sc.match == join.MatchAll && sources == 2 {
			text += fmt.Sprintf("    optional: %t\n", rapid.Bool().Draw(t, "optional"))
		}
		if i > 0 && sc.match != join.MatchOne {
			text += fmt.Sprintf("    before: %ds\n    after: %ds\n", rapid.IntRange(0, 8).Draw(t, "before"), rapid.IntRange(0, 8).Draw(t, "after"))
		}
		if sc.timed {
			text += "    time: t\n"
		}
	}
	return text + "select: [" + strings.Join(columns, ", ") + "]\n"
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
	t         *rapid.T
	file      string
	core      *join.Core
	decisions []string
	outcomes  []string    // in full, with what the model does not decide
	settled   map[int]int // by sequence: how often
}

func newPlayer(t *rapid.T, s scenario) *player {
	p := &player{t: t, file: s.File, settled: map[int]int{}}
	p.core = newCore(t, s.File, p.note)
	return p
}

func (p *player) play(i int, s step) {
	if p.core.Tick(s.logTime()); s.Tick {
		return
	}
	p.core.Add(&join.Record{
		Position: join.Position{Seq: uint64(firstSeq + i)}, Source: p.core.Spec().Sources[s.Source].Name, Stored: s.logTime(),
		Data: fmt.Appendf(nil, recordFormat, s.Key, firstSeq+i, epoch.Unix()+int64(s.Time)),
	})
}

func (p *player) hand(over handover) {
	switch over {
	case bySnapshot:
		p.core = restore(p.t, snapshot(p.t, p.core), p.note)
	case byReconfigure:
		p.core = reconfigure(p.t, p.core, p.file)
	}
}

func (p *player) note(o *join.Outcome) bool {
	p.outcomes = append(p.outcomes, fmt.Sprint(describe(o), o.Missing(), o.Wait))
	what := map[join.Kind]string{join.Dead: string(o.Reason), join.Drop: "drop", join.Timeout: "nak"}[o.Kind]
	for _, m := range o.Members {
		if m.Settled {
			p.settled[int(m.Seq)]++
		}
		if o.Kind != join.Row && !o.Last {
			p.decisions = append(p.decisions, fmt.Sprint(what, " ", m.Seq))
		}
	}
	if o.Kind == join.Row {
		row, _ := o.AppendRow(nil, math.MaxInt)
		p.decisions = append(p.decisions, string(row))
	}
	return true
}

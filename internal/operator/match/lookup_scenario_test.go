package match_test

import (
	"fmt"
	"math"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

// lookupScenario is a log for a join with tables, expressions and dedupe. Its times
// are seconds from epoch.
type lookupScenario struct {
	// Matching is the part of the join file that makes matches: nothing but a plain
	// join's settings. It is empty for one source.
	Matching string
	File     string
	Steps    []lookupStep
}

// lookupStep is a record or a table's change, {"k":Key,"f":Field,"n":Number,"t":Time,"gone":Gone}.
type lookupStep struct {
	At, Time   int
	Input      string
	Key, Field string
	Number     int // also its sequence
	Gone       bool
	Early      time.Duration // how long before it a needless tick comes
	Then       handover
}

// lookupScope says which scenarios to draw. An empty match is one source.
type lookupScope struct {
	match spec.Match
	timed bool
	// wild adds what the model leaves out: late records and changes, silent sources and a full shard.
	wild bool
}

const disorder = 4

func drawLookups(t *rapid.T, sc lookupScope) (s lookupScenario) {
	sources, tables := 1, rapid.IntRange(1, 3).Draw(t, "tables")
	if sc.match != "" {
		sources, tables = rapid.IntRange(2, 3).Draw(t, "sources"), rapid.SampledFrom([]int{1, 2, 3, 0}).Draw(t, "tables")
	}
	s.Matching, s.File = drawLookupFile(t, sc, sources, tables)
	inputs := strings.Split("abc"[:sources]+"xyz"[:tables]+"abc"[:sources], "")
	keys := rapid.SampledFrom([]string{"p", "q", "p", "r", "q", "p", "q", ""})
	at := 0
	for n := range rapid.IntRange(20, 70).Draw(t, "steps") {
		at += rapid.SampledFrom([]int{0, 1, 0, 0, 1, 2, 0, 1, 3, 0, 15}).Draw(t, "pause")
		step := lookupStep{
			At: at, Time: at - rapid.IntRange(0, disorder).Draw(t, "age"), Number: n + 1,
			Input: rapid.SampledFrom(inputs).Draw(t, "input"), Key: keys.Draw(t, "key"), Field: keys.Draw(t, "field"),
			Gone:  rapid.IntRange(0, 5).Draw(t, "gone") == 3,
			Early: time.Duration(rapid.IntRange(0, 12).Draw(t, "early")) * 500 * time.Millisecond,
			Then:  rapid.SampledFrom([]handover{stay, stay, stay, stay, bySnapshot, stay, stay, stay, byReconfigure, stay, stay, stay}).Draw(t, "then"),
		}
		if sc.wild {
			step.Time += rapid.SampledFrom([]int{0, 0, 0, 0, 20, -20, -120}).Draw(t, "skew")
		}
		s.Steps = append(s.Steps, step)
	}
	return s
}

func drawLookupFile(t *rapid.T, sc lookupScope, sources, tables int) (matching, file string) {
	maybe := func(text string) string { return rapid.SampledFrom([]string{"", text}).Draw(t, text) }
	file = "name: test\nshards: 1\nkey: k\nsources:\n  a:\n"
	switch {
	case sources > 1:
		matching, _ = drawFile(t, scope{match: sc.match, timed: sc.timed, lossless: !sc.wild}, sources, disorder)
		file, _, _ = strings.Cut(matching, "select:")
	case sc.timed:
		file += fmt.Sprintf("    time: t\nlateness: %ds\nidle: 1d\n", disorder)
	}
	if sc.wild && !strings.Contains(file, "max_waiting") {
		file += maybe(fmt.Sprintln("max_waiting:", rapid.IntRange(1, 3000).Draw(t, "max_waiting")))
	}
	var columns []string
	for name := range strings.SplitSeq("abc"[:sources], "") {
		columns = append(columns, name+":n as "+name)
		file = strings.Replace(file, "  "+name+":\n", "  "+name+":\n    compute: {rest: n % 5}\n"+maybe("    where: rest != 0\n")+
			maybe(fmt.Sprintf("    dedupe: {by: f, within: %ds}\n", rapid.IntRange(1, 6).Draw(t, "within"))), 1)
	}
	if tables > 0 {
		file += "tables:\n"
	}
	by := []string{"a:f", "a:k"}
	for name := range strings.SplitSeq("xyz"[:tables], "") {
		file += fmt.Sprintf("  %s:\n    key: k\n    delete_when: gone\n    by: %s\n    wait: %ds\n", name,
			rapid.SampledFrom(by).Draw(t, "by"), rapid.IntRange(0, 6).Draw(t, "wait")) +
			rapid.SampledFrom([]string{"    optional: true\n", "", "    unmatched: drop\n"}).Draw(t, "unmatched") +
			maybe("    fields: [f, n]\n") + maybe("    where: n % 5 != 0\n") + maybe("    filtered: ignore\n") +
			maybe(fmt.Sprintf("    expire: %ds\n", rapid.IntRange(1, 20).Draw(t, "expire")))
		if sc.timed {
			file += maybe("    time: t\n")
		}
		columns, by = append(columns, name+":n as "+name), append([]string{name + ":f"}, by...)
	}
	file += "compute:\n  triple: a.n * 3\n"
	if where := maybe("where: triple % 7 != 0"); where != "" && tables > 0 && rapid.Bool().Draw(t, "reads a table") {
		file += "  odd: " + "xyz"[tables-1:tables] + ".n % 2 != 0\n" + where + " and odd\n"
	} else {
		file += where + "\n"
	}
	return matching, file + "select: [" + strings.Join(columns, ", ") + ", triple]\n"
}

func (s *lookupStep) logTime() time.Time { return epoch.Add(time.Duration(s.At) * time.Second) }

func (s *lookupStep) record() *record.Record {
	return &record.Record{
		Position: record.Position{Seq: uint64(s.Number)}, Source: s.Input, Stored: s.logTime(),
		Data: fmt.Appendf(nil, `{"k":%q,"f":%q,"n":%d,"t":%d,"gone":%t}`, s.Key, s.Field, s.Number, epoch.Unix()+int64(s.Time), s.Gone),
	}
}

// lookupPlayer feeds a scenario to a core.
type lookupPlayer struct {
	t     *rapid.T
	file  string
	core  *match.Join
	store cold.Store
	// decisions are worded as the model's, and outcomes in full.
	decisions, outcomes []string
	settled             map[uint64]int
}

func newLookupPlayer(t *rapid.T, rules version.Number, file string, store cold.Store) *lookupPlayer {
	p := &lookupPlayer{t: t, file: file, store: store, settled: map[uint64]int{}}
	var err error
	if p.core, err = match.NewAt(rules, parse(t, file), 0, store, p.note); err != nil {
		t.Fatal(err)
	}
	return p
}

// lookupPlayers returns a player that never spills and, by the newest rules, one that spills at every
// chance and one that spills at random. Without -all-cold, only one history in five gets those two.
func lookupPlayers(t *rapid.T, rules version.Number, file string) []*lookupPlayer {
	players := []*lookupPlayer{newLookupPlayer(t, rules, file, cold.None)}
	seed := rapid.Uint64().Draw(t, "spills")
	if rules != version.Newest || seed%5 != 4 && !*allCold {
		return players
	}
	random := spilltest.Random(t, seed)
	return append(players, newLookupPlayer(t, rules, file, spilltest.Tiny(t)), newLookupPlayer(t, rules, file, random))
}

func (p *lookupPlayer) play(s *lookupStep) {
	p.core.Tick(s.logTime())
	p.core.Add(s.record())
	p.store.Fit(p.core)
}

// disturb plays a step, with a needless tick before it and a handover after.
func (p *lookupPlayer) disturb(s *lookupStep) {
	p.core.Tick(s.logTime().Add(-s.Early))
	switch p.play(s); s.Then {
	case bySnapshot:
		p.core, p.store = restart(p.t, p.core, p.store, p.note)
	case byReconfigure:
		p.core = reconfigure(p.t, p.core, p.file)
	}
}

func (p *lookupPlayer) note(o *operator.Outcome) bool {
	for _, m := range o.Members {
		if m.Settled {
			p.settled[m.Seq]++
		}
	}
	p.outcomes = append(p.outcomes, fmt.Sprint(o.Time().Sub(epoch), " ", describe(o), o.Members[0].Settled, o.Missing(), o.Wait))
	p.decisions = append(p.decisions, decisionOf(o))
	return true
}

func decisionOf(o *operator.Outcome) string {
	what := kindNames[o.Kind] + string(o.Reason)
	if o.Kind == operator.Row {
		row, _ := o.AppendRow(nil, math.MaxInt)
		what = string(row)
	}
	if table, _ := o.Lacked(); table != "" {
		what += " in " + table
	}
	return decision(o.Time().Sub(epoch), what, numbersOf(o)...)
}

func decision(at time.Duration, what string, records ...int) string {
	return fmt.Sprint(at, " ", what, " ", records)
}

func numbersOf(o *operator.Outcome) (numbers []int) {
	for _, m := range o.Members {
		numbers = append(numbers, int(m.Seq))
	}
	return numbers
}

// finish ends the input, and checks that all of it has had one fate.
func (p *lookupPlayer) finish(s lookupScenario) {
	p.core.End()
	for _, step := range s.Steps {
		if times := p.settled[uint64(step.Number)]; times != 1 {
			p.t.Fatalf("%s\n%+v was settled %d times", p.file, step, times)
		}
	}
	for _, table := range p.core.Stats().Tables {
		if table.Waiting != 0 || p.core.Summary().Held != 0 {
			p.t.Fatalf("%s\nafter the end, %d rows wait and %d records are held", p.file, table.Waiting, p.core.Summary().Held)
		}
	}
}

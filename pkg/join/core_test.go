package join_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/pkg/join"
)

const pairs = "name: j\nkey: id\nshards: 1\ntimeout: 10s\nretries: 0\nsources: {a: {}, b: {}}\n"

var start = time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *join.Spec {
	t.Helper()
	spec, err := join.Parse([]byte(text))
	must(t, err)
	return spec
}

// prints checks how values print, with spaces between.
func prints(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSuffix(fmt.Sprintln(values...), "\n"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func record(seq uint64, source, data string) *join.Record {
	return &join.Record{Position: join.Position{Seq: seq, Index: 7}, Source: source, Stored: start, Data: []byte(data)}
}

func members(all ...join.Member) (texts []string) {
	for _, m := range all {
		texts = append(texts, fmt.Sprintf("{%v %d %v}", m.Position, m.Source, m.Settled))
	}
	return texts
}

// outcomes has every field of each outcome, and what each of its methods returned.
type outcomes []string

func (seen *outcomes) emit(o *join.Outcome) bool {
	kind := map[join.Kind]string{join.Row: "row", join.Dead: "dead", join.Drop: "drop", join.Timeout: "timeout"}[o.Kind]
	text := fmt.Appendf(nil, "%s %v reason=%q detail=%q last=%v wait=%v key=%v missing=%v", kind, members(o.Members...), o.Reason, o.Detail, o.Last, o.Wait, o.Key(), o.Missing())
	for i := range o.Members {
		text = fmt.Appendf(text, " %s", o.Record(i).Data)
	}
	if o.Kind == join.Row {
		row, fits := o.AppendRow([]byte("row="), 100)
		short, fitsShort := o.AppendRow([]byte("short="), 5)
		text = fmt.Appendf(text, " %s,%v %s,%v", row, fits, short, fitsShort)
	}
	*seen = append(*seen, string(text))
	return true
}

// are checks the outcomes since the last call.
func (seen *outcomes) are(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(*seen, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(*seen, "\n"), strings.Join(want, "\n"))
	}
	*seen = nil
}

func newCore(t *testing.T, file string) (*join.Core, *outcomes) {
	t.Helper()
	seen := new(outcomes)
	core, err := join.New(parse(t, file), 0, seen.emit)
	must(t, err)
	core.Tick(start)
	return core, seen
}

func TestOutcomeCarriesEveryFieldAndMethod(t *testing.T) {
	core, seen := newCore(t, pairs)
	core.Add(record(1, "a", `{"id":1}`))
	core.Add(record(2, "b", `{"id":2}`))
	core.Tick(start.Add(3 * time.Second))
	partner := record(3, "b", `{"id":1,"n":5}`)
	partner.Stored = start.Add(3 * time.Second)
	core.Add(partner)
	seen.are(t, `row [{{1 7} 0 true} {{3 7} 1 true}] reason="" detail="" last=false wait=3s key=[1] missing=[] {"id":1} {"id":1,"n":5} row={"a":{"id":1},"b":{"id":1,"n":5}},true short=,false`)

	core.Refuse(record(4, "b", `{"id":3}`), join.TooLarge, "it is huge")
	seen.are(t, `dead [{{4 7} 1 true}] reason="too_large" detail="it is huge" last=false wait=0s key=[] missing=[] {"id":3}`)

	core.End()
	seen.are(t,
		`timeout [{{2 7} 1 false}] reason="" detail="" last=true wait=0s key=[2] missing=[a] {"id":2}`,
		`dead [{{2 7} 1 true}] reason="timeout" detail="no matching record from a arrived in time" last=false wait=0s key=[2] missing=[a] {"id":2}`)
}

func TestEmitStopsTheCore(t *testing.T) {
	calls := 0
	core, err := join.New(parse(t, pairs), 0, func(*join.Outcome) bool { calls++; return false })
	must(t, err)
	core.Tick(start)
	core.Add(record(1, "a", `{"id":1}`))
	core.Add(record(2, "a", `{"id":2}`))
	core.End()
	prints(t, "1", calls)
}

func TestNewPassesOnTheShard(t *testing.T) {
	var reasons []join.Reason
	for _, shard := range []int{2, 3} {
		core, err := join.New(parse(t, "name: j\nkey: id\nsources: {a: {}, b: {}}"), shard, func(o *join.Outcome) bool {
			reasons = append(reasons, o.Reason)
			return true
		})
		must(t, err)
		core.Tick(start)
		core.Add(record(1, "a", `{"id":42}`))
	}
	prints(t, "[wrong_shard]", reasons)
}

func TestHeldCarriesEveryFieldAndMethod(t *testing.T) {
	core, _ := newCore(t, strings.Replace(pairs, "retries: 0", "match: all", 1))
	core.Add(record(1, "a", `{"id":1}`))
	core.Add(record(2, "b", `{"id":1}`))
	core.Add(record(3, "b", `{"id":2}`))
	var got outcomes
	for h := range core.Held() {
		got = append(got, fmt.Sprintf("%v %v %s %v %s", members(h.Member), h.Key(), h.Record().Data, h.Missing(), h.Until().UTC().Format(time.TimeOnly)))
	}
	got.are(t,
		`[{{1 7} 0 true}] [1] {"id":1} [] 10:00:10`,
		`[{{2 7} 1 true}] [1] {"id":1} [] 10:00:10`,
		`[{{3 7} 1 false}] [2] {"id":2} [a] 10:00:10`)

	yields := 0
	core.Held()(func(join.Held) bool { yields++; return false })
	prints(t, "1", yields)
}

func TestCoreKeepsItsStateThroughSnapshotAndReconfigure(t *testing.T) {
	core, before := newCore(t, pairs)
	_, waiting := core.NextTick()
	prints(t, "false", waiting)
	core.Add(record(1, "a", `{"id":1}`))
	core.Tick(start.Add(2 * time.Second))
	var snapshot bytes.Buffer
	must(t, core.Snapshot(&snapshot))

	after := new(outcomes)
	restored, err := join.Restore(&snapshot, after.emit)
	must(t, err)
	prints(t, "10s", restored.Spec().Timeout)
	changed, err := restored.Reconfigure(parse(t, strings.Replace(pairs, "10s", "1m", 1)))
	must(t, err)
	prints(t, "1m0s", changed.Spec().Timeout)
	stats := changed.Stats()
	prints(t, "1 2024-03-04 10:00:00 +0000 UTC 2024-03-04 10:00:02 +0000 UTC", stats.Held, stats.Oldest.UTC(), stats.Clock.UTC())
	next, waiting := changed.NextTick()
	prints(t, "2024-03-04 10:00:10.000000001 +0000 UTC true", next.UTC(), waiting)

	changed.Add(record(2, "b", `{"id":1}`))
	before.are(t)
	after.are(t, `row [{{1 7} 0 true} {{2 7} 1 true}] reason="" detail="" last=false wait=2s key=[1] missing=[] {"id":1} {"id":1} row={"a":{"id":1},"b":{"id":1}},true short=,false`)
}

func TestAnErrorComesWithNoCore(t *testing.T) {
	core, err := join.Restore(strings.NewReader("no snapshot"), new(outcomes).emit)
	if core != nil || err == nil {
		t.Errorf("got %v and %v, want only an error", core, err)
	}
}

package health_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	m.Run()
}

const (
	pairs  = "name: j\nkey: id\nshards: 2\nsources: {a: {}, b: {}}\n"
	hasty  = "timeout: 200ms\nretries: 0\n"
	routed = "name: j\nkey: id\nshards: 2\nsources: {a: {from: {subject: app.a}}, b: {from: {subject: app.b}}}\n"
)

// records returns those with the keys from first up to, but not including, end.
func records(first, end int) (all []string) {
	for id := first; id < end; id++ {
		all = append(all, fmt.Sprintf(`{"id":%d}`, id))
	}
	return all
}

func kinds(r *status.Report) string {
	var kinds []string
	for _, p := range r.Problems {
		kinds = append(kinds, p.Kind)
	}
	return strings.Join(append([]string{string(r.Health)}, slices.Compact(kinds)...), " ")
}

// is checks the health and then the kinds of problem, and that the text has some phrases.
func is(t *testing.T, r *status.Report, verdict string, phrases ...string) {
	t.Helper()
	text := r.Text()
	if got := kinds(r); got != verdict {
		t.Errorf("the verdict is %q, want %q:\n%s", got, verdict, text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func becomes(t *testing.T, fx *testkit.Fixture, verdict string, phrases ...string) *status.Report {
	t.Helper()
	r := fx.Await("the verdict is "+verdict, func(r *status.Report) bool { return kinds(r) == verdict })
	is(t, r, verdict, phrases...)
	return r
}

// passes checks that a problem lasts for a period, and is over after two.
func passes(t *testing.T, r *status.Report) {
	t.Helper()
	was := kinds(r)
	health.Diagnose(r, r.Time.Add(mark.Period-testkit.Patience))
	is(t, r, was)
	health.Diagnose(r, r.Time.Add(2*mark.Period))
	is(t, r, "ok")
}

func serveStreams(t *testing.T, streams ...jetstream.StreamConfig) *testkit.Fixture {
	t.Helper()
	fx := testkit.Serve(t, nil)
	for _, config := range streams {
		_, err := fx.JS.CreateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	return fx
}

func TestEachKindIsDocumented(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/operations.md")
	testkit.Must(t, err)
	for _, d := range health.Diagnoses {
		if !strings.Contains(string(manual), "\n| `"+d.Kind+"` |") {
			t.Errorf("docs/operations.md has no row for %s", d.Kind)
		}
	}
}

func TestShardsThatNoWorkerMayTake(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, strings.Replace(pairs, "shards: 2", "shards: 6", 1))
	is(t, fx.Status(), "blocked no_worker", "worker run")
	fx.Work(worker.Options{Shards: []int{1}})
	becomes(t, fx, "blocked unowned", "no worker owns shards 0, 2 to 5")
	fx.Work(worker.Options{})
	becomes(t, fx, "ok")
}

func TestStartsAndHandoversAreNoProblem(t *testing.T) {
	t.Parallel()
	fx := serveStreams(t, jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.*"}}).Create(routed)
	first := fx.Work(worker.Options{ID: "first"})
	throughout := func(what string, holds func(*status.Report) bool) *status.Report {
		return fx.Await(what, func(r *status.Report) bool {
			if len(r.Workers) > 0 {
				is(t, r, "ok")
			}
			return holds(r)
		})
	}
	owners := func(want ...string) func(*status.Report) bool {
		return func(r *status.Report) bool {
			return r.Router.Owner != "" && slices.Equal(slices.Sorted(slices.Values([]string{r.Shards[0].Owner, r.Shards[1].Owner})), want)
		}
	}
	throughout("it has the shards", owners("first", "first"))
	second := fx.Work(worker.Options{ID: "second"})
	throughout("they are shared", owners("first", "second"))
	go first.Stop()
	throughout("they are handed over", owners("second", "second"))
	throughout("the first has left", func(r *status.Report) bool { return len(r.Departures) == 1 })
	fx.Work(worker.Options{ID: "third"})
	throughout("they are shared again", owners("second", "third"))
	second.Crash()
	r := throughout("they are taken over", owners("third", "third"))

	gone := r.Departures[len(r.Departures)-1]
	if gone.ID != "second" || !gone.Silent || !r.Shards[0].OwnedSince.After(r.Members[0].Started) {
		t.Errorf("departures %+v, members %+v, shard 0 owned since %s", r.Departures, r.Members, r.Shards[0].OwnedSince)
	}
	is(t, r, "ok", "worker second fell silent")
	if strings.Contains(r.Text(), "worker first") {
		t.Errorf("a worker that handed over is blamed:\n%s", r.Text())
	}
}

func TestFullLog(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	fx.Work(worker.Options{NoCreate: true})
	limit := func(messages int64) {
		info, err := fx.Store.NATS.Stream(subjects.InStream("j", 1)).Info(t.Context())
		testkit.Must(t, err)
		info.Config.MaxMsgs = messages
		_, err = fx.JS.UpdateStream(t.Context(), info.Config)
		testkit.Must(t, err)
	}
	limit(1)
	_, err := fx.JS.Publish(t.Context(), subjects.In("j", 1, "a"), []byte(`{}`))
	testkit.Must(t, err)
	becomes(t, fx, "blocked log_full", "the log of shard 1 is full", "raise max_bytes")
	limit(-1)
	becomes(t, fx, "ok")
}

func TestFullOutput(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	limit := func(bytes int64) {
		info, err := fx.Store.NATS.Stream(subjects.OutStream("j")).Info(t.Context())
		testkit.Must(t, err)
		info.Config.MaxBytes = bytes
		_, err = fx.JS.UpdateStream(t.Context(), info.Config)
		testkit.Must(t, err)
	}
	limit(10_000)
	fx.Work(worker.Options{NoCreate: true})
	fx.Publish("a", records(0, 200)...)
	fx.Publish("b", records(0, 200)...)
	becomes(t, fx, "blocked no_room", subjects.OutStream("j"))
	limit(-1)
	fx.AwaitSettled(400)
	becomes(t, fx, "ok")
}

func TestDeletedSourceStream(t *testing.T) {
	t.Parallel()
	b := jetstream.StreamConfig{Name: "B", Subjects: []string{"app.b"}}
	fx := serveStreams(t, jetstream.StreamConfig{Name: "A", Subjects: []string{"app.a"}}, b).Create(routed)
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "B"))
	report := fx.Status()
	report.Router.Stopped = "stream not found" // as a worker says, and it is no second problem
	health.Diagnose(report, report.Time)
	is(t, report, "blocked no_worker source_unreadable", "the stream has been deleted")
	_, err := fx.JS.CreateStream(t.Context(), b)
	testkit.Must(t, err)
	fx.Work(worker.Options{})
	becomes(t, fx, "ok")
}

func TestOverflowIsRecentForAnyReader(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"max_waiting: 10kB")
	w := fx.Work(worker.Options{})
	fx.Publish("a", fmt.Sprintf(`{"id":1,"pad":%q}`, strings.Repeat("x", 6000)))
	is(t, fx.AwaitIn(1), "ok")
	fx.Publish("a", fmt.Sprintf(`{"id":3,"pad":%q}`, strings.Repeat("x", 6000)), fmt.Sprintf(`{"id":5,"pad":%q}`, strings.Repeat("x", 6000)))
	fx.AwaitIn(3)
	w.Stop()
	is(t, fx.Status(), "blocked no_worker overflow", "raise max_waiting")
	fx.Work(worker.Options{})
	passes(t, becomes(t, fx, "degraded overflow"))
}

func TestMissedMessages(t *testing.T) {
	t.Parallel()
	fx := serveStreams(t,
		jetstream.StreamConfig{Name: "A", Subjects: []string{"app.a"}, MaxMsgs: 2},
		jetstream.StreamConfig{Name: "B", Subjects: []string{"app.b", "other"}, MaxMsgs: 4},
	).Create(routed)
	for id := range 5 {
		fx.Publish("a", records(id, id+1)...)
		fx.Publish("b", records(id, id+1)...)
	}
	fx.Work(worker.Options{})
	r := fx.AwaitIn(6)
	is(t, r, "degraded missed_messages maybe_missed_messages", "source a: its stream has lately deleted 3 of", "source b: its stream has lately deleted 1 message unread")
	passes(t, r)
}

func TestSourcesOfOneStreamShareItsBacklog(t *testing.T) {
	t.Parallel()
	fx := serveStreams(t, jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.*"}}).Create(routed)
	for id := range 3 {
		fx.Publish("a", records(id, id+1)...)
	}
	if got := fx.Status().Router.Backlog; got != 3 {
		t.Errorf("the router's backlog is %d, want 3", got)
	}
}

func TestSourceThatNeverComes(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "name: j\nkey: id\nshards: 2\nsources: {a: {unmatched: drop}, b: {}}\n"+hasty)
	fx.Work(worker.Options{})
	fx.Publish("a", records(0, 9)...)
	is(t, fx.AwaitSettled(9), "ok")
	fx.Publish("a", records(9, 20)...)
	r := fx.AwaitSettled(20)
	is(t, r, "degraded source_silent", "source b has had no record, and 20 records of other sources")
	passes(t, r)
	fx.Publish("b", records(20, 21)...)
	is(t, fx.AwaitIn(21), "ok")
}

func TestSourceThatFallsSilent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings string
		// age is the join's when b was last heard, and silence how long a went on.
		age, silence time.Duration
		verdict      string
	}{
		"for long":                  {"", time.Minute, 2 * time.Minute, "degraded source_silent"},
		"for a moment":              {"", time.Minute, 50 * time.Second, "ok"},
		"for less than the wait":    {"timeout: 1h\nretries: 0", time.Minute, 30 * time.Minute, "ok"},
		"as a rare source does":     {"", 100 * time.Hour, 3 * time.Hour, "ok"},
		"for long, for a rare one":  {"", 100 * time.Hour, 30 * time.Hour, "degraded source_silent"},
		"together with every other": {"", time.Minute, 0, "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			join, created := testkit.Spec(t, pairs+c.settings), time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
			m, now := mark.Blank(join), created.Add(c.age)
			m.Counts.Sources[0], m.Counts.Sources[1] = mark.SourceCounts{In: 100, Joined: 100}, mark.SourceCounts{In: 100, Joined: 100}
			m.EndReading(now)
			now = now.Add(c.silence)
			m.BeginReading(join, now)
			m.Counts.Sources[0] = mark.SourceCounts{In: 150, Joined: 100, Dropped: 50}
			m.EndReading(now)
			is(t, reportOf(join, m, created, now), c.verdict)
		})
	}
}

func TestOptionalSourceMayStayAway(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{hasty + "sources: {a: {}, b: {optional: true}}", "match: all\nsources: {a: {}, b: {optional: true, after: 200ms}}", "match: collect\nsources: {a: {}, b: {optional: true, after: 200ms}}"} {
		fx := testkit.New(t, "name: j\nkey: id\nshards: 1\n"+settings)
		fx.Work(worker.Options{})
		fx.Publish("a", records(0, 30)...)
		r := fx.Await("the rows are made", func(r *status.Report) bool { return r.Rows == 30 })
		is(t, r, "ok", "ROWS WITHOUT")
		if a, b := r.Sources[0].Absent, r.Sources[1].Absent; a != 0 || b != 30 {
			t.Errorf("%s: %d rows lack a and %d lack b, want 0 and 30", settings, a, b)
		}
	}
}

func TestRecordsThatMostlyDie(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	fx.Work(worker.Options{})
	fx.Publish("a", slices.Repeat([]string{`{"no":"key"}`}, 12)...)
	r := fx.AwaitIn(12)
	is(t, r, "degraded mostly_dead", "source a: 12 of the last 12 records to", "worker tail --dead")
	passes(t, r)
	fx.Publish("a", records(0, 13)...)
	fx.Publish("b", records(0, 13)...)
	is(t, fx.AwaitSettled(38), "ok")
}

func TestDeathsAreWeighedAgainstArrivals(t *testing.T) {
	t.Parallel()
	type counts = mark.SourceCounts
	timedOut := func(c counts, n uint64) counts {
		c.Dead[0] = n
		return c
	}
	for name, c := range map[string]struct {
		before, after counts
		verdict       string
	}{
		"the unmatched few of a join gone idle": {counts{In: 1000, Joined: 950}, timedOut(counts{In: 1000, Joined: 950}, 50), "ok"},
		"the same, with new ones waiting":       {counts{In: 1000, Joined: 950}, timedOut(counts{In: 2000, Joined: 950}, 50), "ok"},
		"all of an earlier batch":               {counts{In: 1000}, timedOut(counts{In: 1000}, 1000), "degraded mostly_dead"},
		"all, after a long and healthy life":    {counts{In: 1e6, Joined: 1e6}, timedOut(counts{In: 1e6 + 100, Joined: 1e6}, 90), "degraded mostly_dead"},
		"all that are not filtered":             {counts{}, timedOut(counts{In: 1000, Filtered: 980}, 20), "degraded mostly_dead"},
		"none, after a bad start":               {timedOut(counts{In: 1000}, 1000), timedOut(counts{In: 1100, Joined: 100}, 1000), "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			join, now := testkit.Spec(t, pairs), time.Now()
			m := mark.Blank(join)
			m.Counts.Sources[0], m.Counts.Sources[1].In = c.before, 1
			m.BeginReading(join, now)
			m.Counts.Sources[0] = c.after
			is(t, reportOf(join, m, now, now), c.verdict)
		})
	}
}

func TestClockNamesTheSourceThatHoldsItBack(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "{name: j, key: id, shards: 1, lateness: 0s, idle: 1h, sources: {a: {time: at}, b: {time: at}}}")
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1,"at":"2024-03-04T10:00:20Z"}`)
	is(t, fx.AwaitIn(1), "ok", "clock: -, held back by b")
	fx.Publish("b", `{"id":2,"at":"2024-03-04T10:00:10Z"}`)
	is(t, fx.AwaitIn(2), "ok", "clock: 2024-03-04T10:00:10Z, held back by b")
	fx.Publish("b", `{"id":3,"at":"2024-03-04T10:00:30Z"}`)
	is(t, fx.AwaitIn(3), "ok", "clock: 2024-03-04T10:00:20Z, held back by a")
}

func TestStreamThatCannotReachItsOrigin(t *testing.T) {
	t.Parallel()
	app := jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.*"}, Sources: []*jetstream.StreamSource{{Name: "GONE"}}}
	fx := serveStreams(t, app).Create(routed)
	fx.Work(worker.Options{})
	becomes(t, fx, "degraded source_lagging", "has no link to GONE")
	app.Sources = nil
	_, err := fx.JS.UpdateStream(t.Context(), app)
	testkit.Must(t, err)
	becomes(t, fx, "ok")
}

// reportOf returns the diagnosed report of a join whose one worker has committed one mark.
func reportOf(join *spec.Spec, m *mark.Mark, created, now time.Time) *status.Report {
	r := &status.Report{Time: now, Settings: join, Workers: []string{"w"}, Shards: []status.Shard{{Owner: "w", Mark: m, Created: created}}}
	health.Diagnose(r, now)
	return r
}

package health_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func serveTables(t *testing.T) *testkit.Fixture {
	return serveStreams(t, jetstream.StreamConfig{Name: "APP", Subjects: []string{"a", "b", "t", "u"}})
}

func send(t *testing.T, fx *testkit.Fixture, subject string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		_, err := fx.JS.Publish(t.Context(), subject, []byte(body))
		testkit.Must(t, err)
	}
}

func hasWords(t *testing.T, r *status.Report, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if text := r.Text(); !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func TestTablesAreCountedOnceOverTheShards(t *testing.T) {
	t.Parallel()
	fx := serveTables(t)
	for _, table := range []string{"t", "u"} {
		send(t, fx, table, append(records(0, 8), `{"id":0}`, `{"no":1}`, "{")...)
	}
	fx.Create(`
name: j
shards: 4
key: id
sources: {a: {from: a}, b: {from: b}}
tables:
  t: {from: t, key: id, by: id, where: id != 7, wait: 0s, unmatched: drop}
  u: {from: u, key: id, by: "a:ref", where: id != 7, wait: 1h}`)
	r := fx.Status()
	is(t, r, "blocked no_worker", "divided (loading)", "copied (loading)")

	fx.Work(worker.Options{})
	becomes(t, fx, "ok")
	send(t, fx, "a", `{"id":1,"ref":2}`, `{"id":2,"ref":3}`, `{"id":3,"ref":99}`, `{"id":7,"ref":1}`)
	send(t, fx, "b", `{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":7}`)
	r = fx.Await("all is read", func(r *status.Report) bool {
		t, u := r.Tables[0], r.Tables[1]
		return r.Rows == 2 && t.DroppedRows == 1 && u.WaitingRows == 1 && !t.Loading && !u.Loading
	})
	is(t, r, "ok")
	for _, table := range r.Tables {
		dead := table.Dead["no_key"] + table.Dead["invalid"]
		if table.Keys != 7 || table.Changes != 11 || table.Applied != 8 || table.Applied+table.Filtered+dead != 11 || table.Dead["invalid"] != 1 || table.Changed.IsZero() {
			t.Errorf("got %+v", table)
		}
	}
	divided, copied := r.Tables[0], r.Tables[1]
	if divided.FullestBytes >= divided.Bytes || copied.FullestBytes != copied.Bytes || r.Waiting != 2 {
		t.Errorf("%d wait, with %+v", r.Waiting, r.Tables)
	}
	hasWords(t, r, "HITS MISSES ROWS DROPPED ROWS WAITING t divided 7", "B 2 1 1 0 u copied 7", "B 2 0 0 1", "a 4 1 3 0 0", "t 11 8 1 2 (1 no_key, 1 invalid) 2")
}

func TestRecordsThatWaitForALoadAreNoProblem(t *testing.T) {
	t.Parallel()
	fx := serveTables(t).Create("{name: j, shards: 1, sources: {a: {from: a}}, tables: {t: {from: t, key: id, by: id}}}")
	fx.Work(worker.Options{})
	r := becomes(t, fx, "ok", "LAST CHANGE")
	r.Router.Growing, r.Tables[0].Loading = true, true
	health.Diagnose(r, r.Time)
	is(t, r, "ok")
	r.Tables[0].Loading = false
	health.Diagnose(r, r.Time)
	is(t, r, "degraded backlog_growing")
}

func TestTablePastMaxHeld(t *testing.T) {
	t.Parallel()
	const file = "{name: j, shards: 1, sources: {a: {from: a}}, tables: {t: {from: t, key: id, by: id, max_held: 100B}}}"
	fx := serveTables(t).Create(file)
	first := fx.Work(worker.Options{})
	send(t, fx, "t", records(0, 20)...)
	becomes(t, fx, "blocked table_full", "divided (full)", "table t has passed its max_held of 100 B, so nothing more is read in shard 0", "raise its max_held")
	send(t, fx, "a", `{"id":19}`)
	first.Stop()

	fx.Create(strings.Replace(file, "100B", "1MB", 1)).Work(worker.Options{})
	is(t, fx.Await("the row is made", func(r *status.Report) bool { return r.Rows == 1 }), "ok")
}

func TestLateChangeToAHistory(t *testing.T) {
	t.Parallel()
	fx := serveTables(t).Create(`{name: j, shards: 2, key: id, sources: {a: {from: a, time: at}}, tables: {t: {from: t, key: id, by: ref, time: at, wait: 0s}}}`)
	fx.Work(worker.Options{})
	dated := func(id, minute int) string {
		return fmt.Sprintf(`{"id":%d,"ref":1,"at":"2024-03-04T10:%02d:00Z"}`, id, minute)
	}
	send(t, fx, "t", dated(1, 0))
	send(t, fx, "a", dated(1, 10), dated(2, 10))
	send(t, fx, "t", dated(1, 20))
	is(t, fx.Await("all is read", func(r *status.Report) bool { return r.Rows == 2 && r.Tables[0].Applied == 2 }), "ok", "VERSIONS")
	send(t, fx, "t", dated(1, 5))
	r := fx.Await("both shards have it", func(r *status.Report) bool {
		return r.Shards[0].Tables[0].LateChanges == 1 && r.Shards[1].Tables[0].LateChanges == 1
	})
	is(t, r, "degraded late_changes", "table t has lately had 1 change dated before a row")
	passes(t, r)
}

func TestTableWhoseChangesMostlyDie(t *testing.T) {
	t.Parallel()
	fx := serveTables(t).Create("{name: j, shards: 3, key: id, sources: {a: {from: a}}, tables: {t: {from: t, key: id, by: ref}}}")
	fx.Work(worker.Options{})
	send(t, fx, "t", append(records(0, 5), slices.Repeat([]string{`{"ID":1}`}, 10)...)...)
	r := fx.Await("all is read", func(r *status.Report) bool { return r.Tables[0].Changes == 15 })
	is(t, r, "degraded mostly_dead", "table t: 10 of the last 15")
	passes(t, r)
}

func TestDedupeThatForgetsEarly(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "{name: j, shards: 1, key: id, max_waiting: 2kB, sources: {a: {dedupe: id}, b: {}}}")
	clock := natsx.NewClock()
	fx.WorkOn(natsx.ClockedJetStream{JetStream: fx.Connect(), Clock: clock}, worker.Options{})
	for _, record := range records(0, 100) {
		fx.Publish("a", record)
		fx.Publish("b", record)
	}
	r := fx.AwaitSettled(200)
	is(t, r, "degraded dedupe_forgetting", fmt.Sprintf("dedupe has lately forgotten %d records early", r.Forgotten))
	passes(t, r)

	// Nor is it recent again when the shard reads on.
	const later = 3 * mark.Period
	clock.Jump(later)
	fx.Await("the shard reads at that time", func(r *status.Report) bool {
		fx.Publish("b", "{}")
		health.Diagnose(r, r.Time.Add(later))
		return health.RecentFates(r, r.Time.Add(later), 1).In > 0 && !strings.Contains(kinds(r), "dedupe_forgetting")
	})
}

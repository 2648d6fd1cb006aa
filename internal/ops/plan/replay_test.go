package plan_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func replay(t *testing.T, fx *testkit.Fixture, file string, since time.Time) *plan.Plan {
	t.Helper()
	p, err := plan.Make(t.Context(), fx.JS, testkit.Spec(t, file), plan.Options{Replay: true, Since: since, Examples: 1000, Progress: io.Discard})
	testkit.Must(t, err)
	return p
}

func records(from, to int) (all []string) {
	for id := from; id < to; id++ {
		all = append(all, fmt.Sprintf(`{"id":%d,"ref":%d,"items":[%[1]d,1]}`, id, id+3))
	}
	return all
}

func says(t *testing.T, p *plan.Plan, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if text := strings.Join(p.Lines(), "\n"); !strings.Contains(text, phrase) {
			t.Errorf("the plan does not say %q:\n%s", phrase, text)
		}
	}
}

// foretold returns the rows that a replay says the file gives, from those that are stored.
func foretold(t *testing.T, rows []string, e plan.Examples) []string {
	t.Helper()
	gained, lost := e.Gained, e.Lost
	for _, row := range e.Changed {
		gained, lost = append(gained, row.After), append(lost, row.Before)
	}
	for _, row := range lost {
		i := slices.Index(rows, string(row))
		if i < 0 {
			t.Fatalf("%s is said to go, but was never made", row)
		}
		rows = slices.Delete(rows, i, i+1)
	}
	for _, row := range gained {
		rows = append(rows, string(row))
	}
	return slices.Sorted(slices.Values(rows))
}

// Two joins of one stream see the same times, so a fresh one is the judge of a replay.
func TestReplayForetellsAFreshJoin(t *testing.T) {
	t.Parallel()
	const running = "name: j\nkey: id\nshards: 3\ntimeout: 300ms\nretries: 0\nsources:\n  a: {from: in.a}\n  b: {from: in.b}\n"
	longer, optional := []string{"300ms", "1h"}, []string{"in.b", "in.b, optional: true"}
	for name, c := range map[string]struct {
		both, change []string // replacements in both files, and then in the second
		note         string
	}{
		"timeout":           {change: longer},
		"timeout, optional": {both: optional, change: longer},
		"window":            {both: []string{"retries: 0", "match: all"}, change: longer},
		"collect":           {both: []string{"retries: 0", "match: collect"}, change: []string{"sources", "compute: {n: len(b)}\nsources"}},
		"where and select":  {change: []string{"sources", "where: a.id > 3\nselect: [a:ref]\nsources"}},
		"key":               {change: []string{"in.b", "in.b, key: ref", "300ms", "1h"}, note: "refused"},
		"shards and match":  {change: []string{"shards: 3", "shards: 5", "retries: 0", "match: all", "300ms", "1h"}},
		"a looser filter":   {both: []string{"in.b", "in.b, where: id > 5"}, change: []string{"id > 5", "id > 1"}, note: "own streams were read"},
		"each": {
			both: []string{"in.b", "in.b, each: items as item, key: item", "retries: 0", "match: all\nselect: [a:id]"}, change: []string{"[a:id]", "[a:id, b:items]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.Serve(t, nil)
			_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "IN", Subjects: []string{"in.>"}})
			testkit.Must(t, err)
			first := strings.NewReplacer(c.both...).Replace(running)
			second := strings.NewReplacer(c.change...).Replace(first)
			// The last record shows that a join has read them all, and none is left to time out.
			done := func(file string, last int) {
				fx.Await("the join has decided", func(r *status.Report) bool {
					return r.Sources[0].In == uint64(last) && r.Router.Sources[0].Backlog+r.Router.Sources[1].Backlog+r.Backlog == 0 && (r.Waiting == 0 || strings.Contains(file, "1h"))
				})
			}
			fx.Create(first).Publish("a", records(0, 20)...)
			fx.Publish("b", records(0, 10)...)
			fx.Work(worker.Options{})
			done(first, 20)
			fx.Publish("b", records(10, 20)...)
			fx.Publish("a", records(99, 100)...)
			done(first, 21)
			rows := fx.Rows()

			if same := replay(t, fx, first, time.Time{}); same.RowsBefore != uint64(len(rows)) || len(same.Changes) > 0 {
				t.Errorf("the running file gives %d rows in a replay, and gave %d", same.RowsBefore, len(rows))
			} else {
				says(t, same, "no difference in the rows")
			}
			p := replay(t, fx, second, time.Time{})
			says(t, p, c.note)
			fx.Create(strings.Replace(second, "name: j", "name: fresh", 1)).Work(worker.Options{})
			done(second, 21)
			want := slices.Sorted(slices.Values(fx.Rows()))
			if name == "timeout, optional" { // the last record has a row by the one, and waits by the other
				rows = slices.DeleteFunc(rows, func(row string) bool { return strings.Contains(row, `"id":99`) })
				says(t, p, "1 that one file still waits to decide")
			}
			if got := foretold(t, rows, p.Examples); !slices.Equal(got, want) || p.RowsAfter != uint64(len(want)) || p.RowsGained+p.RowsLost+p.RowsChanged == 0 {
				t.Errorf("foretold\n%s\nbut a fresh join gives\n%s\n%s", got, want, strings.Join(p.Lines(), "\n"))
			}
		})
	}
}

func TestReplayOfFedLogs(t *testing.T) {
	t.Parallel()
	const short, long = pair + "timeout: 100ms\nretries: 0\n", pair + "timeout: 1h\nretries: 0\n"
	fx := testkit.New(t, short)
	w := fx.Work(worker.Options{})
	fx.Publish("a", records(0, 10)...)
	fx.AwaitSettled(10)
	between := fx.Status().Time
	fx.Publish("b", records(0, 8)...)
	fx.AwaitSettled(18)
	w.Stop()
	state := func() (all []string) {
		for info := range fx.JS.ListStreams(t.Context()).Info() {
			all = append(all, fmt.Sprint(info.Config.Name, info.State.LastSeq, info.State.Msgs, info.State.Consumers))
		}
		return all
	}
	stood := state()

	p := replay(t, fx, long, time.Time{})
	says(t, p, "replayed 18 records", "0 rows, 18 dead letters", "8 rows, 0 dead letters", "rows: 8 gained, 0 lost, 0 changed", "1h        88.9%  this file")
	if text, _ := json.Marshal(p); !strings.Contains(string(text), `"trimmed":false,"rows_before":0,"rows_after":8,"rows_gained":8,"rows_lost":0,"rows_changed":0`) {
		t.Errorf("its JSON is %s", text)
	}
	says(t, replay(t, fx, strings.Replace(long, "b: {}", "b: {key: ref}", 1), time.Time{}), "replayed 18 records", "rows: 7 gained")
	says(t, replay(t, fx, long, between), "replayed 8 records", "no difference in the rows", "the replay starts at")
	if now := state(); !slices.Equal(now, stood) {
		t.Errorf("the replays have changed %v to %v", stood, now)
	}

	testkit.Must(t, fx.Store.Shard(0).Trim(t.Context(), 2))
	says(t, replay(t, fx, long, time.Time{}), "replayed 17 records", "the logs have been trimmed")
	_, err := plan.Make(t.Context(), fx.JS, testkit.Spec(t, strings.Replace(long, "b: {}", "c: {}", 1)), plan.Options{Replay: true})
	if err == nil || !strings.Contains(err.Error(), "changes sources") {
		t.Errorf("with another source: got %v", err)
	}
}

func TestReplayHasTodaysTables(t *testing.T) {
	t.Parallel()
	const file = "name: j\nshards: 2\nsources: {a: {from: {subject: in.a, create: true}}}\ntables: {t: {bucket: T, by: a:id, wait: 0s}}\nselect: [a:id]\n"
	fx := testkit.Serve(t, nil)
	bucket, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "T"})
	testkit.Must(t, err)
	put := func(key, name string) {
		_, err := bucket.PutString(t.Context(), key, fmt.Sprintf(`{"name":%q}`, name))
		testkit.Must(t, err)
	}
	put("1", "old")
	fx.Create(file).Work(worker.Options{})
	fx.Publish("a", records(1, 4)...)
	fx.AwaitSettled(3)
	put("1", "new")
	put("2", "later")
	fx.Publish("a", records(1, 3)...)
	fx.Await("the changes have been used", func(r *status.Report) bool { return r.Rows == 3 })
	says(t, replay(t, fx, strings.Replace(file, "[a:id]", "[t:name]", 1), time.Time{}),
		"4 rows, 1 dead letter", "4 changed", `to  {"name":"new"}`, `to  {"name":"later"}`, "table t is as it stands today")
}

func TestReplayOfAChainSaysWhatItsFilterHides(t *testing.T) {
	t.Parallel()
	const reader = "name: k\nkey: id\nshards: 2\nselect: [id]\ntimeout: 1h\nretries: 0\nsources: {x: {from: {join: j}, where: id > 3}, y: {from: {join: j}}}\n"
	fx := testkit.New(t, pair+"select: [id]\ntimeout: 1h\nretries: 0")
	fx.Work(worker.Options{})
	fx.Publish("a", records(0, 10)...)
	fx.Publish("b", records(0, 10)...)
	var err error
	fx.Spec = testkit.Spec(t, reader)
	fx.Store, err = store.Open(t.Context(), fx.JS, fx.Spec, provision.Create)
	testkit.Must(t, err)
	fx.Work(worker.Options{})
	fx.Await("the rows have joined", func(r *status.Report) bool { return r.Rows == 6 })
	says(t, replay(t, fx, reader, time.Time{}), "running settings: 6 rows", "no difference in the rows")
	says(t, replay(t, fx, strings.Replace(reader, "id > 3", "id < 8", 1), time.Time{}), "0 gained, 2 lost", "rows of records that it left out are not counted")
}

package explain_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

var all = explain.Options{}

// bothWays runs a test on a join of one shard, fed directly and routed. Each input's
// settings start with @ and its name, of one letter.
func bothWays(t *testing.T, name, settings string, test func(*testing.T, *testkit.Fixture)) {
	for way, from := range map[string]string{"direct": "$1: {", "routed": "$1: {from: {subject: $1, stream: IN}, "} {
		t.Run(name+" "+way, func(t *testing.T) {
			t.Parallel()
			test(t, withStream(t).Create("{name: j, shards: 1, "+regexp.MustCompile(`@(.): \{`).ReplaceAllString(settings, from)+"}"))
		})
	}
}

func withStream(t *testing.T) *testkit.Fixture {
	b := testkit.Serve(t, nil)
	_, err := b.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "IN", Subjects: []string{"a", "b", "t"}})
	testkit.Must(t, err)
	return b
}

// change publishes to the table t.
func change(t *testing.T, b *testkit.Fixture, changes ...string) {
	t.Helper()
	for _, data := range changes {
		_, err := b.JS.Publish(t.Context(), cmp.Or(b.Spec.Tables[0].From.Subject, "join.j.in.0.t"), []byte(data))
		testkit.Must(t, err)
	}
}

// never checks that a key's story lacks the phrases.
func never(t *testing.T, b *testkit.Fixture, key string, phrases ...string) {
	t.Helper()
	lines, err := explain.Keys(t.Context(), b.Store, []explain.Key{{key}}, explain.Options{Limit: 50})
	testkit.Must(t, err)
	for _, phrase := range phrases {
		if story := strings.Join(lines, "\n"); strings.Contains(story, phrase) {
			t.Fatalf("%q is in:\n%s", phrase, story)
		}
	}
}

func TestFilteredAndRepeatedRecords(t *testing.T) {
	t.Parallel()
	bothWays(t, "", `key: id, timeout: 10ms, retries: 0, sources: {@a: {dedupe: e}, @b: {where: status != "test"}}`, func(t *testing.T, b *testkit.Fixture) {
		b.Publish("a", `{"id":1,"e":5}`, `{"id":1,"e":5}`)
		b.Publish("b", `{"id":1,"status":"test"}`)
		b.Work(worker.Options{})
		b.AwaitSettled(3)
		tells(t, b, "1", all, ": 3 records", "dead (timeout)", "cause: b has this key, but was filtered", "  repeated: a record with the same key and e came within the 2m",
			"  filtered: sources.b.where, which is `status != \"test\"`, is not true: status is \"test\"\n")
	})
}

func TestFilteredRecordsInTheUsersStream(t *testing.T) {
	t.Parallel()
	const file = "{name: j, key: id, shards: 2, match: all, timeout: 1h, sources: {a: {from: a, each: items as item, where: %s}, b: {from: b}}}"
	b := withStream(t).Create(fmt.Sprintf(file, "item > 1"))
	b.Publish("a", `{"id":1,"items":[]}`, `{"id":1,"items":[1,2]}`)
	work(b, 3)
	tells(t, b, "1", all, ": 3 records\n\na, at 1 in stream IN", `filtered: the field "items" of each is empty`, "a, at 2 in stream IN", "item is 1\n", `{"id":1,"item":2}`, "waiting for b")

	b.Create(fmt.Sprintf(file, "item < 2"))
	tells(t, b, "1", all, ": 3 records", `{"id":1,"item":1}`, "probably filtered by earlier settings", `{"id":1,"item":2}`, "waiting for b")

	testkit.Must(t, b.Store.NATS.Stream("IN").Purge(t.Context(), jetstream.WithPurgeSequence(2)))
	tells(t, b, "1", all, ": 2 records", "is only in stream IN, which no longer has what was stored before")
}

func TestRowsThatAreNotMade(t *testing.T) {
	t.Parallel()
	for match, partner := range map[string]string{"timeout: 1h, retries: 0": "", "timeout: 1h, match: all": " with b #", "timeout: 3s, match: collect": ""} {
		settings := "key: id, " + match + ", where: a.n > t.least, sources: {@a: {}, @b: {}}, tables: {@t: {key: k, by: 'a:c', wait: 0s}}"
		bothWays(t, match, settings, func(t *testing.T, b *testkit.Fixture) {
			change(t, b, `{"k":"x","least":5}`)
			b.Publish("a", `{"id":"fine","c":"x","n":9}`, `{"id":"small","c":"x","n":1}`, `{"id":"x","c":"y","n":9}`)
			b.Publish("b", `{"id":"fine"}`, `{"id":"small"}`, `{"id":"x"}`)
			b.Work(worker.Options{})
			b.AwaitSettled(6)
			tells(t, b, "fine", all, "  joined with b #", `  looked up: t "x", as stored 2`, `table t now has "x", last changed 2`, `  {"k":"x","least":5}`)
			tells(t, b, "small", all, "  matched with b #", "  its row"+partner, " was filtered: where, which is `a.n > t.least`, is not true: a.n is 1, t.least is 5\n", "matched with a #")
			tells(t, b, "x", all, ": 2 records", "  matched with b #", "  its row"+partner, ` is dead (not_found): table t has no record with the key "y"`, `table t now has nothing for "y"`)

			change(t, b, `{"k":"y","least":0}`)
			b.Await("the change is read", func(r *status.Report) bool { return r.Backlog == 0 && (r.Router == nil || r.Router.Backlog == 0) })
			_, err := retry.Run(t.Context(), b.Store, retry.Options{})
			testkit.Must(t, err)
			b.Await("the row is made", func(r *status.Report) bool { return r.Rows == 2 })
			tells(t, b, "x", all, ": 3 records", "is dead (not_found)", "the row of a #", "fed again", "  joined\n", `table t now has "y"`)
		})
	}
}

func TestRowsThatWaitForATable(t *testing.T) {
	t.Parallel()
	bothWays(t, "", "key: id, sources: {@a: {}}, tables: {@t: {key: k, by: 'a:c', wait: 1h}}", func(t *testing.T, b *testkit.Fixture) {
		change(t, b, `{"k":"x"}`)
		b.Publish("a", `{"id":1,"c":"x"}`, `{"id":1,"c":"y"}`, `{"id":1,"c":"x"}`)
		work(b, 3)
		tells(t, b, "1", all, "  joined\n", "  matched\n  its row waits until 2", `for table t to have the key "y"`, "its row is behind an earlier one", `nothing for "y"`, `now has "x"`)
	})
}

func TestPartOfTheLogGivesNoFalseMiss(t *testing.T) {
	t.Parallel()
	bothWays(t, "", "key: id, sources: {@a: {}}, tables: {@t: {key: k, by: 'a:c', wait: 0s, unmatched: drop}}", func(t *testing.T, b *testkit.Fixture) {
		change(t, b, `{"k":"steady"}`, `{"k":"changed","v":1}`)
		b.Publish("a", `{"id":"first","c":"steady"}`)
		work(b, 1)
		log, err := b.Store.Shard(0).Bounds(t.Context())
		testkit.Must(t, err)
		b.Publish("a", `{"id":1,"c":"steady"}`, `{"id":2,"c":"changed"}`)
		change(t, b, `{"k":"changed","v":2}`)
		b.Publish("a", `{"id":3,"c":"absent"}`)
		work(b, 4)
		tells(t, b, "3", all, `  dropped: table t lacked the key "absent", and has unmatched: drop`)

		testkit.Must(t, b.Store.Shard(0).Trim(t.Context(), log.Last+1))
		tells(t, b, "1", all, "probably joined", `probably looked up: t "steady"`)
		tells(t, b, "2", all, "unknown: it may have joined, or been dropped\n", `table t now has "changed"`, `"v":2`)
		never(t, b, "2", "not found", "lacked")
	})
}

func TestPartOfTheLogTakesNoRepeatForARow(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, "{name: j, key: id, shards: 1, sources: {a: {dedupe: id}}, tables: {t: {key: k, by: id, wait: 0s, optional: true}}}")
	change(t, b, `{"k":1}`)
	b.Publish("a", `{"id":1}`, `{"id":1}`)
	work(b, 2)
	testkit.Must(t, b.Store.Shard(0).Trim(t.Context(), 3))
	tells(t, b, "1", all, ": 1 record\n", "unknown: it may have joined, or been a repeat")
}

func TestATablesKey(t *testing.T) {
	t.Parallel()
	const table = `key: k, by: id, wait: 0s, where: v != "test", filtered: ignore, delete_when: v == "gone"`
	changes := []string{`{"k":1,"v":"old","at":1700000000}`, `{"k":1,"v":"gone","at":1700000001}`, `{"k":1,"v":"new","at":1700000002}`, `{"k":1,"v":"test"}`}
	for name, c := range map[string]struct{ time, holds string }{
		"latest":  {"", `  {"k":1,"v":"new"`},
		"history": {"time: at, ", "  from 2023-11-14T22:13:21Z: removed\n  from 2023-11-14T22:13:22Z: {"},
	} {
		bothWays(t, name, "sources: {@a: {"+c.time+"}}, tables: {@t: {"+c.time+table+"}}", func(t *testing.T, b *testkit.Fixture) {
			change(t, b, changes...)
			b.Publish("a", `{"id":1,"at":1700000000}`)
			work(b, 1)
			tells(t, b, "1", explain.Options{Table: "t"}, `key "1" of table t, shard 0: 4 changes`, "  applied\n", "  removed the key\n", "  applied\n",
				"  ignored: tables.t.where", `table t now has "1", last changed`, c.holds)
			tells(t, b, "2", explain.Options{Table: "t"}, "no change found", `table t now has nothing for "2"`)
			tells(t, b, "1", all, ": 1 record\n")
		})
	}
}

func TestChangeThatFailsWhereRemovedTheKey(t *testing.T) {
	t.Parallel()
	bothWays(t, "", "sources: {@a: {}}, tables: {@t: {key: k, by: id, wait: 0s, where: active}}", func(t *testing.T, b *testkit.Fixture) {
		change(t, b, `{"k":1,"active":true}`, `{"k":1,"active":false}`)
		b.Publish("a", `{"id":1}`)
		work(b, 1)
		tells(t, b, "1", explain.Options{Table: "t"}, ": 2 changes", "  applied\n", "  removed the key: tables.t.where", `table t now has nothing for "1"`)
	})
}

func TestChain(t *testing.T) {
	t.Parallel()
	first := testkit.New(t, "{name: first, key: id, shards: 2, select: [id, n], output: {pack: 10}, sources: {a: {}, b: {}}}")
	first.Publish("a", `{"id":1,"n":1}`, `{"id":2,"n":2}`)
	first.Publish("b", `{"id":1}`, `{"id":2}`)
	first.Work(worker.Options{})
	b := first.Create("{name: j, key: id, shards: 1, timeout: 1h, retries: 0, sources: {a: {from: {join: first}, where: n > 1}, c: {from: {subject: c, create: true}}}}")
	work(b, 2)
	tells(t, b, "1", all, ": 1 record\n", "in stream JOIN_first_OUT", "  filtered: sources.a.where")
	tells(t, b, "2", all, ": 1 record\n", "waiting for c")
	tells(t, b, "1", all, "which keeps rows for 7d")
}

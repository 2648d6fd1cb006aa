package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// lookup is a join that looks the records of a.x up in the table t.
func lookup(table string, settings ...string) string {
	return "name: j\nshards: 2\nsources: {a: {from: a.x}}\nselect: ['a:id', 't:v']\ntables: {t: {by: 'a:id', wait: 50ms, optional: true, " + table + "}}\n" +
		strings.Join(settings, "\n")
}

// kv is the user's bucket T.
type kv struct {
	jetstream.KeyValue
	t *testing.T
}

func newBucket(t *testing.T, fx *testkit.Fixture, config jetstream.KeyValueConfig) kv {
	t.Helper()
	config.Bucket = "T"
	bucket, err := fx.JS.CreateKeyValue(t.Context(), config)
	testkit.Must(t, err)
	return kv{bucket, t}
}

func (b kv) set(v string, ids ...int) {
	b.t.Helper()
	for _, id := range ids {
		_, err := b.PutString(b.t.Context(), fmt.Sprint(id), fmt.Sprintf(`{"v":%q,"w":"more"}`, v))
		testkit.Must(b.t, err)
	}
}

// awaitRows is awaitRowsDespiteLoss for a table that must have missed no change.
func awaitRows(t *testing.T, fx *testkit.Fixture, want ...string) *status.Report {
	t.Helper()
	report := awaitRowsDespiteLoss(t, fx, want...)
	if table := report.Router.Sources[1]; table.Missed+table.Unsure > 0 {
		t.Errorf("the table has missed changes: %+v", table)
	}
	return report
}

// awaitRowsDespiteLoss waits for as many rows as are wanted, which are written without their punctuation.
func awaitRowsDespiteLoss(t *testing.T, fx *testkit.Fixture, want ...string) *status.Report {
	t.Helper()
	report := fx.Await("the rows are made", func(r *status.Report) bool { return r.Rows >= uint64(len(want)) })
	got := fx.Rows()
	for i := range got {
		got[i] = strings.NewReplacer(`{"id":`, "", `,"v":`, " ", `,"w":`, " ", `"`, "", "}", "").Replace(got[i])
	}
	byID := func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) }
	if slices.SortStableFunc(got, byID); !slices.Equal(got, want) {
		t.Errorf("got the rows %q, want %q", got, want)
	}
	return report
}

func TestTableIsLoadedBeforeOlderRecords(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"divided": "", "copied": "key: other"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			for id := range 4 {
				_, err := fx.JS.Publish(t.Context(), "a.x", fmt.Appendf(nil, `{"id":%d,"other":%d}`, id, id/2))
				testkit.Must(t, err)
			}
			awaitServerTime(t, fx, 100*time.Millisecond)
			bucket := newBucket(t, fx, jetstream.KeyValueConfig{})
			bucket.set("old", 0, 1, 2, 3)
			bucket.set("new", 1)
			testkit.Must(t, bucket.Delete(t.Context(), "3"))
			written := lastSeq(t, fx, "KV_T")
			equal(t, "loading before any worker", fx.Create(lookup("bucket: T", key)).Status().Router.Sources[1].Loading, true)
			fx.Work(worker.Options{})
			equal(t, "loading in the end", awaitRows(t, fx, "0 old", "1 new", "2 old", "3 null").Router.Sources[1].Loading, false)
			equal(t, "the bucket's last sequence", lastSeq(t, fx, "KV_T"), written)
		})
	}
}

func TestMirrorOfABucketIsATable(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	bucket := newBucket(t, fx, jetstream.KeyValueConfig{})
	_, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "M", Mirror: &jetstream.StreamSource{Name: "T"}})
	testkit.Must(t, err)
	bucket.set("old", 1, 2)
	fx.Create(lookup("bucket: M")).Work(worker.Options{})
	testkit.Must(t, bucket.Delete(t.Context(), "2"))
	produce(t, fx, "a.x", 1, 2)
	bucket.set("other", 3) // which shows sooner than a heartbeat that the mirror is complete
	equal(t, "why losses are uncounted", awaitRows(t, fx, "1 old", "2 null").Router.Sources[1].Uncounted, "")
}

func TestValueThatLosesItsKeyLosesItsEntry(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	bucket := newBucket(t, fx, jetstream.KeyValueConfig{History: 2})
	ids := slices.Sorted(slices.Values(append(keysOf(0, 1), keysOf(1, 1)...)))
	for _, id := range ids {
		_, err := bucket.Put(t.Context(), fmt.Sprint(id), fmt.Appendf(nil, `{"ref":%d,"v":"old"}`, id))
		testkit.Must(t, err)
	}
	fx.Create(lookup("bucket: T, key: ref"))
	produce(t, fx, "a.x", ids...)
	bucket.set("without a ref", ids...)
	produce(t, fx, "a.x", ids...)
	fx.Work(worker.Options{})
	awaitRows(t, fx, fmt.Sprint(ids[0], " old"), fmt.Sprint(ids[0], " null"), fmt.Sprint(ids[1], " old"), fmt.Sprint(ids[1], " null"))
	equal(t, "dead letters", len(fx.Dead()), 2)
}

func TestBacklogSeesEachChangeAtItsTime(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		table string
		kept  uint8
		want  []string
	}{
		"a subject":                {"from: '$KV.T.>', key: $key", 9, []string{"1 old", "1 new", "2 null"}},
		"a bucket with history":    {"bucket: T", 9, []string{"1 old", "1 new", "2 null"}},
		"a bucket that lost value": {"bucket: T", 1, []string{"1 new", "1 new", "2 late"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, jetstream.KeyValueConfig{History: c.kept})
			bucket.set("other", 9)
			fx.Create(lookup(c.table))
			bucket.set("old", 1)
			produce(t, fx, "a.x", 1, 2)
			awaitServerTime(t, fx, 100*time.Millisecond)
			bucket.set("late", 2)
			bucket.set("new", 1)
			produce(t, fx, "a.x", 1)
			fx.Work(worker.Options{})
			awaitRows(t, fx, c.want...)
		})
	}
}

func TestEntriesGoByTheirTTL(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]jetstream.KeyValueConfig{
		"of the bucket": {TTL: 2 * time.Second}, "with markers": {TTL: 2 * time.Second, LimitMarkerTTL: time.Second}, "of the key": {LimitMarkerTTL: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, config)
			running := fx.Create(lookup("bucket: T")).Work(worker.Options{})
			standStill(t, fx, 0)
			var own []jetstream.KVCreateOpt
			if config.TTL == 0 {
				own = append(own, jetstream.KeyTTL(2*time.Second))
			}
			_, err := bucket.Create(t.Context(), "1", []byte(`{"v":"brief"}`), own...)
			testkit.Must(t, err)
			produce(t, fx, "a.x", 1)
			awaitRows(t, fx, "1 brief")
			if config.TTL == 0 {
				running.Stop() // and so it misses the marker
			}
			testkit.Eventually(t, "nothing is left of the key", func() bool { return stream(t, fx, "KV_T").CachedInfo().State.Msgs == 0 })
			produce(t, fx, "a.x", 1)
			if config.TTL == 0 {
				fx.Work(worker.Options{})
			}
			awaitRowsDespiteLoss(t, fx, "1 brief", "1 null") // a marker that has gone may have been a value
		})
	}
}

func TestBucketIsLoadedAgain(t *testing.T) {
	t.Parallel()
	wider := strings.Replace(lookup("bucket: T, fields: [v, w]"), "'t:v'", "'t:v', 't:w'", 1)
	for name, c := range map[string]struct {
		meanwhile func(*testing.T, *testkit.Fixture, kv)
		one, two  string
	}{
		"after a delete whose marker is gone": {func(t *testing.T, _ *testkit.Fixture, bucket kv) {
			testkit.Must(t, bucket.Delete(t.Context(), "1"))
			testkit.Must(t, bucket.PurgeDeletes(t.Context(), jetstream.DeleteMarkersOlderThan(-1)))
		}, "1 null", "2 old"},
		"after that and a later change": {func(t *testing.T, _ *testkit.Fixture, bucket kv) {
			testkit.Must(t, bucket.Delete(t.Context(), "1"))
			bucket.set("new", 2)
			testkit.Must(t, bucket.PurgeDeletes(t.Context(), jetstream.DeleteMarkersOlderThan(-1)))
		}, "1 null", "2 new"},
		"when it is made anew": {func(t *testing.T, fx *testkit.Fixture, _ kv) {
			testkit.Must(t, fx.JS.DeleteKeyValue(t.Context(), "T"))
			newBucket(t, fx, jetstream.KeyValueConfig{}).set("new", 2, 3, 4)
		}, "1 null", "2 new"},
		"for another field": {func(_ *testing.T, fx *testkit.Fixture, _ kv) { fx.Create(wider) }, "1 old more", "2 old more"},
		"for a where": {func(_ *testing.T, fx *testkit.Fixture, _ kv) {
			fx.Create(lookup(`bucket: T, fields: [v], where: 'field("$key") != "1"'`))
		}, "1 null", "2 old"},
		"for a delete_when": {func(_ *testing.T, fx *testkit.Fixture, _ kv) {
			fx.Create(lookup(`bucket: T, fields: [v], delete_when: 'w == "more"'`))
		}, "1 null", "2 null"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, jetstream.KeyValueConfig{})
			bucket.set("old", 1, 2)
			running := fx.Create(lookup("bucket: T, fields: [v]")).Work(worker.Options{})
			produce(t, fx, "a.x", 1, 2)
			awaitRows(t, fx, "1 old", "2 old")
			running.Stop()
			c.meanwhile(t, fx, bucket)
			produce(t, fx, "a.x", 1, 2)
			fx.Work(worker.Options{})
			awaitRows(t, fx, "1 old", c.one, "2 old", c.two)
			equal(t, "loads after the first", strings.Count(fx.Log.String(), "a bucket is loaded again"), 1)
		})
	}
}

// In a rollout the router may have the new file long before a shard's owner does.
func TestOwnerAsksForTheLoadThatItsSettingsNeed(t *testing.T) {
	t.Parallel()
	first := lookup("bucket: T, fields: [v], compute: {v: lower(v)}")
	for want, change := range map[string]*strings.Replacer{
		"old more": strings.NewReplacer("[v]", "[v, w]", "'t:v'", "'t:v', 't:w'"),
		"more":     strings.NewReplacer("lower(v)", "lower(w)"),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			key := keysOf(1, 1)[0]
			newBucket(t, fx, jetstream.KeyValueConfig{}).set("old", key)
			fx.Create(first).Work(worker.Options{Shards: []int{0}})
			standStill(t, fx, 0)
			old := fx.Work(worker.Options{Shards: []int{1}})
			produce(t, fx, "a.x", key)
			awaitRows(t, fx, fmt.Sprint(key, " old"))
			old.Stop()

			fx.Create(change.Replace(first)).Work(worker.Options{Shards: []int{1}})
			testkit.Eventually(t, "the shard has the new settings", func() bool { return strings.Contains(fx.Log.String(), "changes to this file's settings") })
			produce(t, fx, "a.x", key)
			awaitRows(t, fx, fmt.Sprint(key, " old"), fmt.Sprint(key, " ", want))
		})
	}
}

func TestHotKeyLeavesLittleInTheLog(t *testing.T) {
	t.Parallel()
	const writes = 5000
	fx := serve(t)
	key := keysOf(0, 1)[0]
	newBucket(t, fx, jetstream.KeyValueConfig{Storage: jetstream.MemoryStorage})
	fx.Create(lookup("bucket: T")).Work(worker.Options{})
	standStill(t, fx, 0)
	start := time.Now()
	for v := range writes {
		_, err := fx.JS.Publish(t.Context(), names.BucketSubject("T", fmt.Sprint(key)), fmt.Appendf(nil, `{"v":%d}`, v+1))
		testkit.Must(t, err)
	}
	produce(t, fx, "a.x", key)
	awaitRows(t, fx, fmt.Sprint(key, " ", writes))
	// What is left grows with the time that the key is hot, and not with its changes.
	if records, _ := copied(t, fx, 0); len(records) > 20+int(time.Since(start)/(2*time.Millisecond)) {
		t.Errorf("the log has %d of %d changes after %v", len(records), writes, time.Since(start))
	}
}

func TestBucketsValueIsOneChange(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	_, err := newBucket(t, fx, jetstream.KeyValueConfig{}).PutString(t.Context(), "1", `[{"v":1},{"v":2}]`)
	testkit.Must(t, err)
	produce(t, fx, "a.x", 1)
	fx.Create(strings.Replace(lookup("bucket: T"), "t:v", "t:value as v", 1)).Work(worker.Options{})
	fx.Await("the row is made", func(r *status.Report) bool { return r.Rows > 0 })
	equal(t, "the row", fx.Rows()[0], `{"id":1,"v":[{"v":1},{"v":2}]}`)
}

func TestTableOfAnotherJoinsRowsIsLoadedInTheirOrder(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	produce(t, fx, "a.x", 7)
	first := beside(fx, "name: first\nshards: 3\nkey: v\nselect: [v, 'x:id']\nsources: {x: , y: }")
	for v := range 12 {
		first.Publish("x", fmt.Sprintf(`{"v":%d,"id":7}`, v))
		first.Publish("y", fmt.Sprintf(`{"v":%d}`, v))
	}
	first.Work(worker.Options{})
	first.AwaitSettled(24)
	fx.Create(lookup("from: {join: first}, key: id")).Work(worker.Options{})
	awaitRows(t, fx, "7 11")
}

func TestMissingBucketIsNamed(t *testing.T) {
	t.Parallel()
	_, err := store.Open(t.Context(), serve(t).JS, testkit.Spec(t, lookup("bucket: T")), provision.Create)
	mentions(t, fmt.Sprint(err), "table t: there is no KV bucket T")
}

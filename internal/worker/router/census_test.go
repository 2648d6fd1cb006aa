package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const loadedAgain = "a bucket is loaded again"

func TestTableComesToEqualItsBucket(t *testing.T) {
	t.Parallel()
	removeLast := func(t *testing.T, fx *testkit.Fixture, bucket kv) {
		entry, err := bucket.Get(t.Context(), "1")
		testkit.Must(t, err)
		testkit.Must(t, stream(t, fx, "KV_T").DeleteMsg(t.Context(), entry.Revision()))
	}
	purge := func(t *testing.T, fx *testkit.Fixture, _ kv) {
		testkit.Must(t, stream(t, fx, "KV_T").Purge(t.Context()))
	}
	type config = jetstream.KeyValueConfig
	for name, c := range map[string]struct {
		bucket   config
		table    string
		harm     func(*testing.T, *testkit.Fixture, kv)
		one, two string
		// only is "up" or "down" for what can happen only while the worker is so.
		only string
		// mayBeUnsure says that the message which is gone looks like a value that expired unread.
		mayBeUnsure bool
	}{
		"purged":               {harm: purge, one: "1 null", two: "2 null"},
		"purged, with a TTL":   {bucket: config{TTL: time.Hour}, harm: purge, one: "1 null", two: "2 null"},
		"purged, as a history": {bucket: config{History: 5}, table: ", time: at", harm: purge, one: "1 null", two: "2 null"},
		"a message removed":    {harm: removeLast, one: "1 null", two: "2 old"},
		"a message removed, and a key added": {harm: func(t *testing.T, fx *testkit.Fixture, bucket kv) {
			removeLast(t, fx, bucket)
			bucket.set("new", 3)
		}, one: "1 null", two: "2 old"},
		"the last of a key's values removed": {bucket: config{History: 5}, harm: removeLast, one: "1 older", two: "2 old"},
		"a key purged with a brief marker": {bucket: config{LimitMarkerTTL: time.Second}, only: "down", mayBeUnsure: true, harm: func(t *testing.T, fx *testkit.Fixture, bucket kv) {
			testkit.Must(t, bucket.Purge(t.Context(), "1", jetstream.PurgeTTL(time.Second)))
			bucket.set("new", 3)
			testkit.Eventually(t, "the marker has gone", func() bool { return stream(t, fx, "KV_T").CachedInfo().State.Msgs == 2 })
		}, one: "1 null", two: "2 old"},
	} {
		for _, state := range []string{"up", "down"} {
			if c.only != "" && c.only != state {
				continue
			}
			t.Run(name+" while "+state, func(t *testing.T) {
				t.Parallel()
				fx := serve(t)
				bucket := newBucket(t, fx, c.bucket)
				allowDeletes(t, fx, "KV_T")
				for i, v := range []string{"older", "old"} {
					for _, key := range []string{"1", "2"} {
						_, err := bucket.PutString(t.Context(), key, fmt.Sprintf(`{"v":%q,"at":%d}`, v, time.Now().UnixMilli()-int64(2-i)*1000))
						testkit.Must(t, err)
					}
				}
				file := lookup("bucket: T" + c.table)
				if c.table != "" {
					file = strings.Replace(file, "from: a.x", "from: a.x, time: at", 1)
				}
				w := fx.Create(file).Work(worker.Options{})
				produceNow(t, fx, 1, 2)
				if awaitRows(t, fx, "1 old", "2 old"); state == "down" {
					w.Stop()
				}
				if c.harm(t, fx, bucket); state == "down" {
					fx.Work(worker.Options{})
				}
				testkit.Eventually(t, loadedAgain, func() bool { return timesLogged(fx, loadedAgain) > 0 })
				produceNow(t, fx, 1, 2)
				table := awaitRowsDespiteLoss(t, fx, "1 old", c.one, "2 old", c.two).Router.Sources[1]
				if table.Missed > 0 || table.Unsure > 0 && !c.mayBeUnsure {
					t.Errorf("the table has missed changes: %+v", table)
				}
				equal(t, "loads after the first", timesLogged(fx, loadedAgain), 1)
			})
		}
	}
}

// allowDeletes makes an empty stream anew without deny_delete, which the client gives every bucket.
func allowDeletes(t *testing.T, fx *testkit.Fixture, name string) {
	t.Helper()
	config := stream(t, fx, name).CachedInfo().Config
	config.DenyDelete = false
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), name))
	create(t, fx, config)
}

// produceNow publishes records to a.x that are dated now.
func produceNow(t *testing.T, fx *testkit.Fixture, ids ...int) {
	t.Helper()
	for _, id := range ids {
		_, err := fx.JS.Publish(t.Context(), "a.x", fmt.Appendf(nil, `{"id":%d,"at":%d}`, id, time.Now().UnixMilli()))
		testkit.Must(t, err)
	}
}

// The two uses are apart, because a new router cannot account for markers that are purged before its first scan.
func TestOrdinaryUseLoadsNoBucketAgain(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(*testing.T, *testkit.Fixture, kv, testkit.Worker){
		"changes while no worker runs": func(_ *testing.T, fx *testkit.Fixture, bucket kv, w testkit.Worker) {
			w.Stop()
			bucket.set("new", 1, 4)
			fx.Work(worker.Options{})
		},
		"purged markers": func(t *testing.T, _ *testkit.Fixture, bucket kv, _ testkit.Worker) {
			testkit.Must(t, bucket.PurgeDeletes(t.Context(), jetstream.DeleteMarkersOlderThan(-1)))
			bucket.set("new", 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, jetstream.KeyValueConfig{History: 2})
			bucket.set("old", 1, 2, 3)
			w := fx.Create(lookup("bucket: T")).Work(worker.Options{})
			testkit.Must(t, bucket.Delete(t.Context(), "3"))
			produce(t, fx, "a.x", 3)
			awaitRows(t, fx, "3 null")
			use(t, fx, bucket, w)
			produce(t, fx, "a.x", 1)
			awaitRows(t, fx, "1 new", "3 null")
			awaitRequests(t, fx, 20)
			equal(t, "loads after the first", timesLogged(fx, loadedAgain), 0)
		})
	}
}

func hasProblem(kind string) func(*status.Report) bool {
	return func(r *status.Report) bool {
		return slices.ContainsFunc(r.Problems, func(p status.Problem) bool { return p.Kind == kind })
	}
}

func TestValuesThatExpireUnreadAreUnsure(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]jetstream.KeyValueConfig{"by the bucket's TTL": {TTL: time.Second}, "by their own": {LimitMarkerTTL: time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, config)
			put := func(id int) {
				var own []jetstream.KVCreateOpt
				if config.TTL == 0 {
					own = append(own, jetstream.KeyTTL(time.Second))
				}
				_, err := bucket.Create(t.Context(), fmt.Sprint(id), []byte(`{"v":"brief"}`), own...)
				testkit.Must(t, err)
				produce(t, fx, "a.x", id)
			}
			w := fx.Create(lookup("bucket: T")).Work(worker.Options{})
			standStill(t, fx, 0)
			put(1)
			awaitRows(t, fx, "1 brief")
			w.Stop()
			put(2)
			testkit.Eventually(t, "the bucket is empty", func() bool { return stream(t, fx, "KV_T").CachedInfo().State.Msgs == 0 })
			fx.Work(worker.Options{})
			report := fx.Await("the health tells of it", hasProblem("maybe_missed_messages"))
			equal(t, "unsure", report.Router.Sources[1].Unsure > 0, true)
		})
	}
}

func TestHistoryUsesNoVersionThatMayBeOutdated(t *testing.T) {
	t.Parallel()
	for kept, c := range map[uint8]struct {
		want   []string
		missed uint64
	}{
		// Key 2 loses nothing, but only a history with room left proves that.
		1: {[]string{"1 first", "1 null", "1 null", "1 null", "2 null", "2 second"}, 3},
		3: {[]string{"1 first", "1 null", "1 third", "1 fourth", "2 first", "2 second"}, 1},
		9: {[]string{"1 first", "1 second", "1 third", "1 fourth", "2 first", "2 second"}, 0},
	} {
		t.Run(fmt.Sprint("with a history of ", kept), func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, jetstream.KeyValueConfig{History: kept})
			at := time.Now().Add(-10 * time.Second).UnixMilli()
			version := func(id int, v string) {
				at += 10
				_, err := bucket.PutString(t.Context(), fmt.Sprint(id), fmt.Sprintf(`{"v":%q,"at":%d}`, v, at))
				testkit.Must(t, err)
			}
			trade := func(id int) {
				at += 10
				_, err := fx.JS.Publish(t.Context(), "a.x", fmt.Appendf(nil, `{"id":%d,"at":%d}`, id, at))
				testkit.Must(t, err)
			}
			version(1, "first")
			version(2, "first")
			file := strings.Replace(lookup("bucket: T, time: at"), "from: a.x", "from: a.x, time: at", 1)
			w := fx.Create(file).Work(worker.Options{})
			trade(1)
			awaitRows(t, fx, "1 first")
			w.Stop()
			equal(t, "run warns", timesLogged(fx, "its bucket keeps no history") > 0, kept == 1)

			for _, v := range []string{"second", "third", "fourth"} {
				version(1, v)
				trade(1)
			}
			version(1, "fifth")
			trade(2)
			version(2, "second")
			trade(2)
			fx.Work(worker.Options{})
			report := awaitRowsDespiteLoss(t, fx, c.want...)
			equal(t, "missed", report.Router.Sources[1].Missed, c.missed)
			equal(t, "degraded", hasProblem("missed_messages")(report), c.missed > 0)
		})
	}
}

package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func limitLog(t *testing.T, fx *testkit.Fixture, shard int, maxBytes int64) {
	t.Helper()
	config := stream(t, fx, subjects.InStream("j", shard)).CachedInfo().Config
	config.MaxBytes = maxBytes
	_, err := fx.JS.UpdateStream(t.Context(), config)
	testkit.Must(t, err)
}

func TestFullLogHoldsUpOnlyItsOwnShard(t *testing.T) {
	t.Parallel()
	for _, takeover := range []bool{false, true} {
		t.Run(fmt.Sprint("takeover ", takeover), func(t *testing.T) {
			t.Parallel()
			fx := serve(t).Create(file("shards: 2", "timeout: 2s"))
			limitLog(t, fx, 0, 1000)
			stuck, free := keysOf(0, 100), keysOf(1, 2)
			for _, key := range append(stuck, free[0]) {
				produce(t, fx, "a.x", key)
				produce(t, fx, "b.x", key)
			}
			produce(t, fx, "a.x", free[1])
			w := fx.Work(worker.Options{NoCreate: true})
			report := fx.Await("the other shard times out", func(r *status.Report) bool { return r.Shards[1].Sources[0].Dead["timeout"] == 1 })
			mentions(t, report.Text(), "the log of shard 0 is full")
			equal(t, "shard 1 is named", strings.Contains(report.Text(), "shard 1 is full"), false)
			equal(t, "a backlog shows", report.Router.Sources[0].Backlog > 0, true)
			if takeover {
				w.Stop()
				fx.Work(worker.Options{NoCreate: true})
			}

			limitLog(t, fx, 0, -1)
			report = fx.AwaitSettled(203)
			rows := fx.Rows()
			slices.Sort(rows)
			equal(t, "records, rows, different rows and dead letters",
				fmt.Sprint(report.Sources[0].In+report.Sources[1].In, len(rows), len(slices.Compact(rows)), len(fx.Dead())), "203 101 101 1")
			equal(t, "a log is named", strings.Contains(report.Text(), "is full"), false)
		})
	}
}

func TestTimeoutOfAFullLogFiresOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 1", "timeout: 1s"))
	limitLog(t, fx, 0, 400) // for one bundle
	produce(t, fx, "a.x", 1)
	fx.Work(worker.Options{NoCreate: true})
	testkit.Eventually(t, "the time is refused", func() bool { return strings.Contains(fx.Log.String(), "log is full") })
	mentions(t, fx.Status().Text(), "the log of shard 0 is full")
	limitLog(t, fx, 0, -1)
	equal(t, "timeouts", fx.AwaitSettled(1).Sources[0].Dead["timeout"], 1)
}

func TestStatusNamesAFullLogOfAJoinWithoutFrom(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "{name: j, key: id, shards: 2, sources: {a: {}, b: {}}}")
	limitLog(t, fx, 1, 10_000)
	for err := error(nil); err == nil; {
		_, err = fx.JS.Publish(t.Context(), subjects.In("j", 1, "a"), make([]byte, 700))
	}
	text := fx.Status().Text()
	mentions(t, text, "the log of shard 1 is full, so producers are refused")
	equal(t, "logs named", strings.Count(text, "is full"), 1)
}

func TestFullLogMakesRoomForItsOwnTimeouts(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 1", "timeout: 1s", "max_bytes: 1MB"))
	for id := range 5 {
		for _, subject := range []string{"a.x", "b.x"} {
			_, err := fx.JS.Publish(t.Context(), subject, fmt.Appendf(nil, `{"id":%d,"pad":%q}`, id, testkit.Noise(100_000)))
			testkit.Must(t, err)
		}
		if id == 0 {
			produce(t, fx, "a.x", -1)
		}
	}
	fx.Work(worker.Options{})
	fx.AwaitSettled(11)
	equal(t, "rows and dead letters", fmt.Sprint(len(fx.Rows()), len(fx.Dead())), "5 1")
	mentions(t, fx.Log.String(), "log is full")
}

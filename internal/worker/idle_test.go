package worker_test

import (
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const (
	fed    = "name: j\nkey: k\ntimeout: 1m\nretries: 0\nsources: {a: {}, b: {}}"
	routed = `
name: j
key: k
timeout: 1m
retries: 0
sources:
  a: {from: {subject: a, create: true}}
  b: {from: {subject: b, create: true}}
output: {subject: rows, create: true}`
)

// link is a worker's connection. Once it is cut, nothing that the worker sends arrives, but the server sees no fault.
type link struct {
	net.Conn
	server nats.InProcessConnProvider
	cut    atomic.Bool
}

func (l *link) InProcessConn() (_ net.Conn, err error) {
	l.Conn, err = l.server.InProcessConn()
	return l, err
}

func (l *link) Write(p []byte) (int, error) {
	if l.cut.Load() {
		return len(p), nil
	}
	return l.Conn.Write(p)
}

// whenIdle runs a test on a join whose one worker has had nothing to do for a while. The server and the worker run
// in synctest's time, which passes only while both wait, so a test's durations are exact and cost nothing.
//
// The NATS client pools its timers, and a timer must not outlive its bubble. So no test that uses NATS may run
// beside these, and the pools are emptied after each.
func whenIdle(t *testing.T, joinFile string, test func(*testing.T, *testkit.Fixture, *link)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(natsx.UntilPoll(natsx.IdleTime))   // or the polls would fall differently in each run
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for the server's last goroutines
		fx := testkit.Serve(t, func(o *server.Options) { o.DontListen = true }).Create(joinFile)
		first := &link{server: fx.Server}
		nc, err := nats.Connect("", nats.InProcessServer(first), nats.NoReconnect())
		testkit.Must(t, err)
		js, err := jetstream.New(nc)
		testkit.Must(t, err)
		t.Cleanup(fx.WorkOn(js, worker.Options{ID: "first"}).Crash)
		time.Sleep(3*natsx.IdleTime + 100*time.Millisecond) // to just after a poll
		test(t, fx, first)
	})
	runtime.GC()
	runtime.GC()
}

// within fails unless a condition comes to hold within a time from now.
func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	start := time.Now()
	if testkit.Eventually(t, what, holds); time.Since(start) > limit {
		t.Errorf("it took %s until %s, want at most %s", time.Since(start), what, limit)
	}
}

func joinsPairWithin(t *testing.T, fx *testkit.Fixture, limit time.Duration) {
	t.Helper()
	fx.Publish("a", `{"k":1}`)
	fx.Publish("b", `{"k":1}`)
	within(t, limit, "the pair is joined", func() bool { return len(fx.Rows()) == 1 })
}

func TestIdleJoinAsksLittleAndAnswersAtOnce(t *testing.T) {
	for joinFile, mostPerSecond := range map[string]float64{fed: 4, routed: 7} {
		whenIdle(t, joinFile, func(t *testing.T, fx *testkit.Fixture, _ *link) {
			var requests atomic.Int64
			sub, err := fx.JS.Conn().Subscribe(">", func(msg *nats.Msg) {
				if strings.HasPrefix(msg.Reply, nats.InboxPrefix) {
					requests.Add(1)
				}
			})
			testkit.Must(t, err)
			const span = 2 * natsx.IdleTime
			time.Sleep(span)
			testkit.Must(t, sub.Unsubscribe())
			rate := float64(requests.Load()) / span.Seconds()
			if rate < 1 || rate > mostPerSecond {
				t.Errorf("%.1f requests a second, want the heartbeat and at most %.0f in all, of\n%s", rate, mostPerSecond, joinFile)
			}
			joinsPairWithin(t, fx, 50*time.Millisecond)
		})
	}
}

func TestIdleShardRecoversFromADeletedConsumer(t *testing.T) {
	whenIdle(t, fed+"\nshards: 1", func(t *testing.T, fx *testkit.Fixture, _ *link) {
		testkit.Must(t, fx.JS.DeleteConsumer(t.Context(), fx.Store.Topology().Log(0), names.Consumer))
		joinsPairWithin(t, fx, natsx.IdleTime+time.Second)
	})
}

func TestIdleWorkerIsSucceededInTime(t *testing.T) {
	whenIdle(t, fed+"\nshards: 1", func(t *testing.T, fx *testkit.Fixture, first *link) {
		fx.Work(worker.Options{ID: "second"})
		time.Sleep(3 * natsx.IdleTime)
		fx.Await("the first worker has kept its shard", func(r *status.Report) bool { return r.Shards[0].Owner == "first" })
		testkit.Must(t, first.Close())
		joinsPairWithin(t, fx, 3*time.Second)
	})
}

func TestLongPullOfAnOwnerThatIsCutOffHoldsUpItsSuccessorOnce(t *testing.T) {
	whenIdle(t, fed+"\nshards: 1", func(t *testing.T, fx *testkit.Fixture, first *link) {
		first.cut.Store(true)
		fx.Work(worker.Options{ID: "second"})
		fx.Await("the shard is taken over", func(r *status.Report) bool { return r.Shards[0].Owner == "second" })
		time.Sleep(100 * time.Millisecond)
		fx.Publish("a", `{"k":1}`)
		within(t, 2600*time.Millisecond, "the record is read", func() bool { return fx.Status().Waiting == 1 })
		fx.Publish("b", `{"k":1}`)
		within(t, 50*time.Millisecond, "the pair is joined", func() bool { return len(fx.Rows()) == 1 })
	})
}

func TestIdleShardTimesOutOnTime(t *testing.T) {
	for _, joinFile := range []string{fed, routed} {
		whenIdle(t, joinFile+"\nshards: 1", func(t *testing.T, fx *testkit.Fixture, _ *link) {
			fx.Publish("a", `{"k":1}`)
			time.Sleep(time.Minute)
			within(t, 200*time.Millisecond, "the record times out", func() bool { return len(fx.Dead()) == 1 })
		})
	}
}

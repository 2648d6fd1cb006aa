package router_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

var firstLog = subjects.InStream("j", 0)

// standStill waits until the time of shard 0 is older than d by the server's clock.
func standStill(t *testing.T, fx *testkit.Fixture, d time.Duration) {
	t.Helper()
	testkit.Eventually(t, "the shard's time stands still", func() bool {
		log := stream(t, fx, firstLog).CachedInfo()
		return log.State.Msgs > 0 && log.TimeStamp.Sub(log.State.LastTime) > d
	})
}

func TestIdleLogDoesNotGrow(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"stored time": file("shards: 1", "timeout: 500ms"),
		"event time":  strings.ReplaceAll(file("shards: 1", "timeout: 200ms", "idle: 200ms", "lateness: 0"), "{from", "{time: id, from"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t).Create(text)
			produce(t, fx, "a.x", 1_700_000_000)
			fx.Work(worker.Options{})
			equal(t, "timeouts", fx.AwaitSettled(1).Sources[0].Dead["timeout"], 1)
			awaitRequests(t, fx, 30)
			if entries := lastSeq(t, fx, firstLog); entries > 5 {
				t.Errorf("the log has %d entries for one record and its timeout", entries)
			}
		})
	}
}

func TestOtherSubjectsLeaveNoBacklog(t *testing.T) {
	t.Parallel()
	fx := serve(t, jetstream.StreamConfig{Name: "A", Subjects: []string{"a.>"}}).Create(file("shards: 2", "timeout: 1h"))
	fx.Work(worker.Options{})
	standStill(t, fx, 0)
	produce(t, fx, "a.other", 1, 2)
	fx.Await("the backlog is gone", func(r *status.Report) bool { return r.Router.Sources[0].Backlog == 0 })
}

func TestStrayWaitsItsTimeInAShardThatStoodStill(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	fx := serve(t).Create(file("shards: 1", "timeout: 500ms"))
	fx.Work(worker.Options{})
	for n := range 2 {
		standStill(t, fx, timeout)
		produce(t, fx, subjects.In("j", 0, "a"), n)
		fx.AwaitSettled(uint64(n + 1))
		if waited := fx.Output(subjects.DeadLetters("j"))[n].Stamp.Sub(fx.Dead()[n].Stored); waited < timeout-100*time.Millisecond {
			t.Errorf("fed record %d timed out after %v", n, waited)
		}
	}
}

func TestRetriedRecordStartsItsWaitAtThePresent(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 1", "timeout: 2s"))
	fx.Work(worker.Options{})
	produce(t, fx, "a.x", 1)
	fx.AwaitSettled(1)
	standStill(t, fx, 2*time.Second)
	_, err := retry.Run(t.Context(), fx.Store, retry.Options{})
	testkit.Must(t, err)
	produce(t, fx, "b.x", 1)
	fx.AwaitSettled(3)
	equal(t, "rows and dead letters", fmt.Sprint(fx.Rows(), len(fx.Dead())), `[{"id":1}] 1`)
}

// The first release does not say when a tick is due.
func TestShardWhoseMarkHasNoDueIsSentTheTime(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 2", "timeout: 1h"))
	produce(t, fx, "a.x", keysOf(0, 1)...)
	w := fx.Work(worker.Options{})
	fx.AwaitIn(1)
	w.Stop()
	m, _, err := fx.Store.Output.Mark(t.Context(), 0)
	testkit.Must(t, err)
	m.Due, m.Seq = time.Time{}, lastSeq(t, fx, firstLog)
	data, err := m.Encode()
	testkit.Must(t, err)
	_, err = fx.JS.Publish(t.Context(), "join.j.mark.0", data)
	testkit.Must(t, err)

	fx.Work(worker.Options{Shards: []int{1}})
	testkit.Eventually(t, "the time is sent", func() bool {
		_, seq, err := fx.Store.Shard(0).LastBundle(t.Context(), shardlog.Router)
		return err == nil && seq > m.Seq
	})
}

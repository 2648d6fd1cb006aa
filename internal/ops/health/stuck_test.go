package health_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func owning(t *testing.T, fx *testkit.Fixture, id string) (testkit.Worker, *status.Report) {
	t.Helper()
	w := fx.Work(worker.Options{ID: id})
	return w, fx.Await(id+" owns a shard", func(r *status.Report) bool { return r.Shards[0].Owner == id })
}

func TestOnlyWorkerThatKeepsDying(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	for life := range 3 {
		w, r := owning(t, fx, fmt.Sprint("w", life))
		is(t, r, "ok")
		w.Crash()
	}
	r := becomes(t, fx, "blocked crash_loop no_worker", "died 3 times in a row", "last w2", "memory")
	health.Diagnose(r, r.Time.Add(5*time.Minute)) // as long as Kubernetes holds a restart back
	is(t, r, "blocked crash_loop no_worker")

	w, r := owning(t, fx, "survivor")
	is(t, r, "blocked crash_loop")
	health.Diagnose(r, r.Time.Add(3*time.Minute))
	is(t, r, "ok")

	fx.Work(worker.Options{ID: "next"})
	fx.Await("both are members", func(r *status.Report) bool { return len(r.Members) == 2 })
	w.Stop()
	becomes(t, fx, "ok")
}

func TestLoadThatStandsStill(t *testing.T) {
	t.Parallel()
	fx := serveTables(t)
	send(t, fx, "t", records(0, 8)...)
	fx.Create("{name: j, shards: 1, sources: {a: {from: a}}, tables: {t: {from: t, key: id, by: id}}}")
	r := fx.Status()
	health.Diagnose(r, r.Time.Add(2*time.Minute))
	is(t, r, "blocked no_worker")

	r.Workers, r.Shards[0].Owner, r.Router.Owner = []string{"w"}, "w", "w"
	health.Diagnose(r, r.Time)
	is(t, r, "ok")
	health.Diagnose(r, r.Time.Add(2*time.Minute))
	is(t, r, "blocked load_stalled", "the load of table t has made no progress for 2m")

	fx.Work(worker.Options{})
	loaded := fx.Await("it is loaded", func(r *status.Report) bool { return !r.Tables[0].Loading })
	health.Diagnose(loaded, r.Time.Add(time.Hour))
	is(t, loaded, "ok")
}

func TestCallbackThatNeverReturns(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, hasty+"name: j\nkey: id\nshards: 1\nsources: {a: {}, b: {}}")
	w := fx.Work(worker.Options{OnTimeout: func(worker.Timeout) { <-t.Context().Done() }})
	fx.Publish("a", records(0, 2)...)
	becomes(t, fx, "blocked shard_failing", "shard 0 makes no progress: a call of OnTimeout has not returned for 1")
	w.Stop()

	fx.Work(worker.Options{})
	fx.Publish("a", records(2, 3)...)
	fx.Publish("b", records(2, 3)...)
	if r := fx.AwaitSettled(4); len(fx.Dead())+2*int(r.Rows) != 4 {
		t.Errorf("each record must have one fate:\n%s", r.Text())
	}
}

func TestTimeoutThatCannotFire(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, func(o *server.Options) {
		noTicks := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"join.j.log.>"}}}
		o.NoAuthUser, o.Users = "u", []*server.User{{Username: "u", Permissions: noTicks}}
	}).Create(hasty + "name: j\nkey: id\nshards: 1\nsources: {a: {}, b: {}}")
	fx.Work(worker.Options{})
	fx.Publish("a", records(0, 1)...)
	r := fx.AwaitIn(1)
	is(t, r, "ok")
	r.Time = r.Time.Add(2 * time.Minute)
	health.Diagnose(r, r.Time)
	is(t, r, "blocked shard_failing", "a timeout has been due for")
}

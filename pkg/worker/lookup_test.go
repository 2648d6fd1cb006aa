package worker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// lookingUp is a join of one shard that looks a's id up in the table t.
func lookingUp(sources, table string) string {
	return fmt.Sprintf("name: j\nshards: 1\nkey: id\n%s\ntables: {t: {key: id, by: 'a:id', %s}}\nselect: ['t:id']", sources, table)
}

func change(t *testing.T, fx *testkit.Fixture, records ...string) {
	t.Helper()
	produce(t, fx, "join.j.in.0.t", records...)
}

func awaitRows(fx *testkit.Fixture, n uint64) {
	fx.Await("the rows are stored", func(r *status.Report) bool { return r.Rows >= n })
}

func TestRowThatWaitsForATableKeepsItsMessagesUnacked(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(testkit.Worker){
		"handover": func(w testkit.Worker) { w.Stop() },
		"crash":    func(w testkit.Worker) { w.Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, lookingUp("match: all\ntimeout: 1h\nsources: {a: , b: }", "wait: 1h"))
			first := fx.Work(worker.Options{})
			fx.Publish("a", `{"id":1}`, `{"id":2}`)
			fx.Publish("b", `{"id":1}`, `{"id":1}`, `{"id":2}`)
			equal(t, "waiting", fx.AwaitIn(5).Waiting, 5)
			leave(first)

			fx.Work(worker.Options{})
			change(t, fx, `{"id":2}`)
			awaitRows(fx, 1)
			awaitUnacked(t, fx, 3)
			equal(t, "waiting", fx.Status().Waiting, 3)
			equal(t, "ack floor", consumerInfo(t, fx).AckFloor.Stream, 0)

			change(t, fx, `{"id":1}`)
			fx.AwaitSettled(5)
			awaitUnacked(t, fx, 0)
			sameRows(t, fx.Rows(), []string{`{"id":1}`, `{"id":1}`, `{"id":2}`})
		})
	}
}

func TestShardPastMaxHeldIsBlockedUntilThatIsRaised(t *testing.T) {
	t.Parallel()
	const n = 100
	fx := testkit.New(t, lookingUp("sources: {a: }", "wait: 0s, max_held: 1kB"))
	blocked := func(times int) {
		testkit.Eventually(t, "the shard says that it is blocked", func() bool { return strings.Count(fx.Log.String(), "has passed max_held") >= times })
	}
	change(t, fx, ids(0, n)...)
	fx.Publish("a", ids(0, n)...)
	w := fx.Work(worker.Options{})
	blocked(1)
	w.Stop()
	said := strings.Count(fx.Log.String(), "has passed max_held")
	w = fx.Work(worker.Options{})
	blocked(said + 1)
	w.Stop()
	equal(t, "output while blocked", len(fx.Rows())+len(fx.Dead()), 0)

	fx.Create(lookingUp("sources: {a: }", "wait: 0s, max_held: 1MB")).Work(worker.Options{})
	fx.AwaitSettled(n)
	sameRows(t, fx.Rows(), ids(0, n))
}

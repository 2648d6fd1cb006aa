package router_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestSourcingStreamThatIsCutOffHoldsTimeBack(t *testing.T) {
	t.Parallel()
	hub, fx, link := linked(t)
	create(t, fx, jetstream.StreamConfig{Name: "B", Sources: []*jetstream.StreamSource{{Name: "FAR", Domain: "hub"}}})
	produce(t, hub, "b.other", 0)
	testkit.Eventually(t, "the stream copies", func() bool { return lastSeq(t, fx, "B") == 1 })
	fx.Create(file("shards: 2", "timeout: 300ms")).Work(worker.Options{})
	standStill(t, fx, 0)

	link.Lock()
	pair := func(id int) {
		produce(t, fx, "a.x", id)
		produce(t, hub, "b.x", id)
	}
	pair(0)
	fx.Await("the status names the stream", func(r *status.Report) bool {
		return strings.Contains(r.Text(), "from FAR, which it sources, so timeouts are held back") || len(fx.Dead()) > 0
	})
	pair(1)
	link.Unlock()
	fx.AwaitSettled(4)
	equal(t, "rows and dead letters", fmt.Sprint(len(fx.Rows()), len(fx.Dead())), "2 0")

	produce(t, fx, "a.x", 2)
	equal(t, "timeouts once it has caught up", fx.AwaitSettled(5).Sources[0].Dead["timeout"], 1)
}

// Each test follows the advice in the error, with producers that name their stream.
func TestAdviceForAStreamThatCannotBeReadLosesNothing(t *testing.T) {
	t.Parallel()
	const join = "name: j\nshards: 1\nkey: id\nselect: [id]\nsources: {a: {from: a.x}, b: {from: {subject: jobs.x, stream: %s}}}"
	start := func(t *testing.T, retention jetstream.RetentionPolicy, advice string) (_ *testkit.Fixture, pairs func(from, to int)) {
		fx := serve(t, jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs.x"}, Retention: retention})
		_, err := store.Open(t.Context(), fx.JS, testkit.Spec(t, fmt.Sprintf(join, "JOBS")), provision.Create)
		mentions(t, fmt.Sprint(err), advice)
		return fx, func(from, to int) {
			for id := from; id < to; id++ {
				produce(t, fx, "a.x", id)
				_, err := fx.JS.Publish(t.Context(), "jobs.x", fmt.Appendf(nil, `{"id":%d}`, id), jetstream.WithExpectStream("JOBS"))
				testkit.Must(t, err)
			}
		}
	}
	t.Run("interest", func(t *testing.T) {
		t.Parallel()
		fx, pairs := start(t, jetstream.InterestPolicy, "change its retention to limits")
		config := stream(t, fx, "JOBS").CachedInfo().Config
		config.Retention, config.MaxAge = jetstream.LimitsPolicy, time.Hour
		_, err := fx.JS.UpdateStream(t.Context(), config)
		testkit.Must(t, err)
		pairs(0, 10)
		fx.Create(fmt.Sprintf(join, "JOBS")).Work(worker.Options{})
		awaitPairs(t, fx, 10)
	})
	t.Run("work queue", func(t *testing.T) {
		t.Parallel()
		fx, pairs := start(t, jetstream.WorkQueuePolicy, "make a mirror of it")
		pairs(0, 5)
		create(t, fx, jetstream.StreamConfig{Name: "KEPT", Mirror: &jetstream.StreamSource{Name: "JOBS"}})
		create(t, fx, jetstream.StreamConfig{Name: "QUEUE", Retention: jetstream.WorkQueuePolicy, Sources: []*jetstream.StreamSource{{Name: "KEPT"}}})
		fx.Create(fmt.Sprintf(join, "KEPT")).Work(worker.Options{})
		pairs(5, 10)
		awaitPairs(t, fx, 10)
		testkit.Eventually(t, "the new queue has every job, and the old one none", func() bool {
			return stream(t, fx, "QUEUE").CachedInfo().State.Msgs == 10 && stream(t, fx, "JOBS").CachedInfo().State.Msgs == 0
		})
	})
}

func TestConsumersOfAKilledWorkerMakeWay(t *testing.T) {
	t.Parallel()
	for name, idle := range map[string]time.Duration{"a long limit": time.Hour, "a short limit": time.Second} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t, jetstream.StreamConfig{
				Name: "S", Subjects: []string{"s.>"}, MaxConsumers: 3, ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: idle},
			})
			pairs := func(from, to int) {
				produce(t, fx, "s.a", span(from, to)...)
				produce(t, fx, "s.b", span(from, to)...)
			}
			w := fx.Create("name: j\nshards: 1\nkey: id\nselect: [id]\nsources: {a: {from: s.a}, b: {from: s.b}}").Work(worker.Options{})
			pairs(0, 3)
			awaitPairs(t, fx, 3)
			testkit.Eventually(t, "both sources have consumers", func() bool { return stream(t, fx, "S").CachedInfo().State.Consumers == 2 })
			w.Crash()
			pairs(3, 200)
			fx.Work(worker.Options{})
			awaitPairs(t, fx, 200)
			testkit.Eventually(t, "only the new router's are left", func() bool { return stream(t, fx, "S").CachedInfo().State.Consumers == 2 })
		})
	}
}

func TestReaderThatIsDeletedIsReplacedBeforeAMessageComes(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 1"))
	fx.Work(worker.Options{})
	var deleted string
	awaitNewReader := func() (name string) {
		testkit.Eventually(t, "stream A has a new reader", func() bool {
			name = <-stream(t, fx, "A").ConsumerNames(t.Context()).Name()
			return name != "" && name != deleted
		})
		return name
	}
	deleted = awaitNewReader()
	testkit.Must(t, fx.JS.DeleteConsumer(t.Context(), "A", deleted))
	awaitNewReader()
	produce(t, fx, "a.x", 1)
	fx.AwaitIn(1)
}

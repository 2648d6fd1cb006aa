package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestOutputThatAReaderHoldsBackIsNamed(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"output: {max_age: 1s}")
	_, err := fx.Store.Bucket.PutKey(t.Context(), "reader.stopped", []byte(`{"version":2}`))
	testkit.Must(t, err)
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`)
	fx.Publish("b", `{"id":1}`)
	is(t, fx.AwaitSettled(2), "ok")

	fx.Await("the reader is named", func(r *status.Report) bool {
		health.Diagnose(r, r.Time.Add(time.Hour))
		return len(r.Problems) == 1 && r.Problems[0].Kind == "output_untrimmed" && strings.Contains(r.Problems[0].Remedy, "its rows wait for stopped")
	})
}

func TestMaxAgeThatAWorkerMayNotTakeOffIsAProblem(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	fx.Work(worker.Options{NoCreate: true})
	fx.Await("the worker has its shards", func(r *status.Report) bool { return r.Shards[0].Owner != "" && r.Shards[1].Owner != "" })
	out, err := fx.Store.NATS.Stream("JOIN_" + fx.Spec.Name + "_OUT").Info(t.Context())
	testkit.Must(t, err)
	out.Config.MaxAge = time.Hour
	_, err = fx.JS.UpdateStream(t.Context(), out.Config)
	testkit.Must(t, err)
	is(t, fx.Status(), "degraded output_max_age", "a max_age of 1h")
}

func TestOutputThatAConsumerHoldsBackIsNamed(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"output: {max_age: 1s}")
	for name, filter := range map[string]string{"billing": names.Rows(fx.Spec.Name), "alerts": names.DeadLetters(fx.Spec.Name)} {
		_, err := fx.JS.CreateConsumer(t.Context(), names.OutStream(fx.Spec.Name), jetstream.ConsumerConfig{Durable: name, FilterSubject: filter})
		testkit.Must(t, err)
	}
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`)
	fx.Publish("b", `{"id":1}`)
	is(t, fx.AwaitSettled(2), "ok")

	fx.Await("the consumer that is behind is named", func(r *status.Report) bool {
		health.Diagnose(r, r.Time.Add(time.Hour))
		return len(r.Problems) == 1 && r.Problems[0].Kind == "output_untrimmed" && strings.Contains(r.Problems[0].Remedy, "wait for the consumer billing:")
	})
}

package worker_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestDoubtfulUnitIsReportedUntilItsFormatIsSet(t *testing.T) {
	t.Parallel()
	const file = "{name: j, key: id, shards: 1, sources: {a: {time: t}, b: {time: t}}}"
	fx := testkit.New(t, file)
	w := fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1,"t":638451432000000000}`, `{"id":2,"t":638451468000000000}`)
	mentions(t, fx.AwaitIn(2).Text(), "source a has times that are likely to be misread", "time_format: dotnet_ticks")
	w.Stop()
	equal(t, "warnings in the log", strings.Count(fx.Log.String(), "time_format=dotnet_ticks"), 1)

	w = fx.Work(worker.Options{})
	fx.Publish("b", `{"id":3,"t":1709546400}`)
	equal(t, "doubts after a takeover", len(fx.AwaitIn(3).Doubts), 1)
	w.Stop()

	fx.Create(strings.Replace(file, "time: t", "time: t, time_format: dotnet_ticks", 1)).Work(worker.Options{})
	fx.Await("the doubt is gone", func(r *status.Report) bool { return len(r.Doubts) == 0 })
}

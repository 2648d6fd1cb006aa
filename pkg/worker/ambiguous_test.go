package worker_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestAmbiguousTimeIsInvalidUntilItsFormatIsSet(t *testing.T) {
	t.Parallel()
	const file = "{name: j, key: id, shards: 1, select: [id], sources: {a: {time: t}, b: {time: t}}}"
	const inTicks = `{"id":1,"t":638451432000000000}`
	fx := testkit.New(t, file)
	w := fx.Work(worker.Options{})
	fx.Publish("a", inTicks)
	fx.AwaitSettled(1)
	letter := fx.Dead()[0]
	mentions(t, string(letter.Reason)+": "+letter.Detail, "invalid: ", "set time_format: dotnet_ticks")
	w.Stop()

	fx.Create(strings.Replace(file, "time: t", "time: t, time_format: dotnet_ticks", 1)).Work(worker.Options{})
	fx.Publish("a", inTicks)
	fx.Publish("b", `{"id":1,"t":1709546400}`)
	fx.AwaitSettled(3)
	equal(t, "rows", strings.Join(fx.Rows(), "\n"), `{"id":1}`)
}

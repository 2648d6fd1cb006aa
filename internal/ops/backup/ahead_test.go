package backup_test

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestRowThatWasAheadOfItsMarkIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	const file = fed + "shards: 1"
	fx := testkit.New(t, file)
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 2)...)
	fx.AwaitIn(2)
	w.Stop()
	fx.Publish("b", ids(0, 2)...)
	_, seq, err := fx.Store.Output.Mark(t.Context(), 0)
	testkit.Must(t, err)
	firstStep := &nats.Msg{Subject: names.Out("j", 0), Data: []byte(ids(0, 1)[0])}
	testkit.Must(t, fx.Store.Output.Append(t.Context(), firstStep, 0, seq))

	restored := revive(t, take(t, fx.Store), file)
	restored.Work(worker.Options{})
	restored.AwaitSettled(4)
	sameRows(t, restored.Rows(), ids(0, 2))
}

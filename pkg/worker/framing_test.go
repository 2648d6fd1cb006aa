package worker_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestFramedBodyIsReadAsItsLetterSays(t *testing.T) {
	t.Parallel()
	for framing, prefix := range map[string]string{"confluent": "\x00\x00\x00\x00\x2a\x00", "length": "\x02"} {
		t.Run(framing, func(t *testing.T) {
			t.Parallel()
			ctx, fx := t.Context(), testkit.Serve(t, nil)
			_, err := store.Open(ctx, fx.JS, loadOrders(t, orderJoin, ""), provision.Create)
			testkit.Must(t, err)
			first := fx.Create(orderJoin).Work(worker.Options{})
			fx.Publish("a", prefix+order(t, 7))
			fx.AwaitIn(1)
			first.Stop()
			mentions(t, fx.Dead()[0].Detail, "set proto.framing to "+framing)

			fx.Spec = loadOrders(t, strings.Replace(orderJoin, "shop.Order", "shop.Order, framing: "+framing, 1), "")
			fx.Work(worker.Options{})
			fx.Publish("a", prefix+order(t, 8))
			fx.Publish("b", `{"id":8}`, `{"id":7}`)
			fx.AwaitIn(4)
			equal(t, "rows before the retry", len(fx.Rows()), 1)
			framed, err := store.Open(ctx, fx.JS, fx.Spec, provision.Inspect)
			testkit.Must(t, err)
			_, err = retry.Run(ctx, framed, retry.Options{})
			testkit.Must(t, err)
			fx.AwaitIn(5)
			equal(t, "rows", strings.Join(fx.Rows(), " "), `{"a":{"id":8},"b":{"id":8}} {"a":{"id":7},"b":{"id":7}}`)
		})
	}
}

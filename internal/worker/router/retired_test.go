package router_test

import (
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestTableIsLoadedOnceItsUnreadStreamIsLeftOut(t *testing.T) {
	t.Parallel()
	const join = "name: j\nshards: 2\nkey: id\nselect: [id]\nsources: {a: {from: a.x}}\ntables: {b: {from: {subject: b.*, stream: [%s]}, key: id, by: a:id}}"
	fx := serve(t, plain("OLD", "b.y")) // the older stream of the two
	produce(t, fx, "b.y", 1)
	produce(t, fx, "b.x", 2)
	produce(t, fx, "a.x", 2)
	fx.Create(fmt.Sprintf(join, "OLD, B"))
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "OLD"))
	fx.Create(fmt.Sprintf(join, "B")).Work(worker.Options{})
	fx.AwaitSettled(1)
	fx.Await("the load is over", func(r *status.Report) bool { return !r.Tables[0].Loading })
}

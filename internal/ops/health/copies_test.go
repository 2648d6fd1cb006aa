package health_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestCopiesOfATable(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "{name: j, key: id, shards: 3, sources: {a: {}}, tables: {t: {key: sku, by: sku, delete_when: price == 0}}}")
	change := func(sku, price int, shards ...int) {
		for _, shard := range shards {
			send(t, fx, fmt.Sprintf("join.j.in.%d.t", shard), fmt.Sprintf(`{"sku":%d,"price":%d}`, sku, price))
		}
	}
	// later is the verdict once the shards have read all they can, if no change comes for a pause.
	later := func(backlog uint64) *status.Report {
		r := fx.Await("the changes are read", func(r *status.Report) bool {
			owned := !slices.ContainsFunc(r.Shards, func(s status.Shard) bool { return s.Owner == "" })
			return r.Backlog == backlog && (owned || backlog > 0)
		})
		health.Diagnose(r, r.Time.Add(operator.CopyPause))
		return r
	}
	fx.Work(worker.Options{Shards: []int{0, 1}})
	last := fx.Work(worker.Options{Shards: []int{2}})
	change(1, 10, 0, 1, 2)
	change(2, 20, 0, 1, 2, 2) // a repeat does no harm
	change(3, 30, 0, 1, 2)
	change(3, 0, 0, 1, 2)
	is(t, later(0), "ok")

	last.Stop()
	change(1, 11, 0, 1, 2)
	r := later(1)
	r.Shards[2].Owner = "slow"
	health.Diagnose(r, r.Time.Add(time.Minute))
	is(t, r, "ok")
	fx.Work(worker.Options{Shards: []int{2}}) // it sums up the snapshot afresh
	is(t, later(0), "ok")

	change(2, 21, 2, 0)
	is(t, later(0), "degraded copies_differ", "the copies of table t differ: shard 0 does not hold the same records as shard 1")

	// Other changes do not hide it, and the same one sent to all ends it.
	becomes(t, fx, "degraded copies_differ")
	change(4, 40, 0, 1, 2)
	is(t, fx.Await("the change is read", func(r *status.Report) bool { return r.Backlog == 0 }), "degraded copies_differ")
	change(2, 21, 0, 1, 2)
	is(t, later(0), "ok")
}

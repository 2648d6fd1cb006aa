package metrics

import (
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/record"
)

var (
	viewRows     = describe("view_rows", "Rows of a view that exist.", "shard")
	viewRowless  = describe("view_keys_without_row", "Keys of a view's first table that have no row, by why not.", "shard", "reason")
	viewSettling = describe("view_settling_keys", "Keys of a view whose rows are to be made again.", "shard")
	viewRemovals = describe("view_removals_total", "Removals stored.", "shard")
	viewDeadRows = describe("view_dead_rows_total", "Rows of a view that became dead letters.", "shard", "reason")
)

func (out scrape) view(s *status.Shard, shard string) {
	v := s.View
	if v == nil {
		return
	}
	out.gauge(viewRows, float64(v.Rows), shard)
	out.gauge(viewRowless, float64(v.Lacking), shard, "lacking")
	out.gauge(viewRowless, float64(v.Filtered), shard, "filtered")
	out.gauge(viewRowless, float64(v.Failed), shard, "failed")
	out.gauge(viewSettling, float64(v.Settling), shard)
	out.counter(viewRemovals, v.Removals, shard)
	for _, reason := range []record.Reason{record.Invalid, record.TooLarge} {
		out.counter(viewDeadRows, s.DeadRows[reason], shard, string(reason))
	}
}

package router

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// divide puts the barrier of a growth in each parent's log, and has each child go on from its
// parent's cursors. It must come before any other bundle. Package growth describes the whole.
func (r *router) divide(ctx context.Context) error {
	g, growing := r.Topology.Unfinished()
	for parent := 0; growing && parent < g.From; parent++ {
		var children []*shardlog.BundleWriter
		for _, n := range g.Children(parent) {
			// If a child's log has been purged, the child goes on from its own mark.
			if m := r.writers[n].mark.Load(); m == nil || m.Seq < g.First {
				children = append(children, r.writers[n].bundles)
			}
		}
		if err := shardlog.Divide(ctx, r.writers[parent].bundles, children); err != nil {
			return fmt.Errorf("dividing shard %d: %w", parent, err)
		}
	}
	return nil
}

// changeOrder is the order in which the shards are given a table's change, and what that does to the
// cursor's Index. The Index advances once for each shard that the join was created with, so a cursor
// from before a growth means the same after it. A shard and its descendants thus share an Index.
type changeOrder struct {
	writers shardWriters // each original shard, followed by its descendants
	steps   int
}

func newChangeOrder(topology names.Topology, all shardWriters) changeOrder {
	order := changeOrder{steps: cmp.Or(topology.Original(), len(all))}
	for first := range order.steps {
		for n := first; n < len(all); n += order.steps {
			order.writers = append(order.writers, all[n])
		}
	}
	return order
}

// pass moves a shard's own cursor past the change that it has just been given, if other shards share
// the Index. Bundles may be sent before those have the change, and this shard must not get it again.
func (o changeOrder) pass(w *shardWriter, s *reader.State) {
	if len(o.writers) > o.steps && w.awaits(s) {
		past := s.Cursor
		past.Index++
		w.bundles.Cursors[s.CursorName] = past
	}
}

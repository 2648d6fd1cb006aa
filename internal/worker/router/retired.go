package router

import (
	"cmp"
	"context"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// endRetiredLoads tells the shards that no more of a table's load will come from a stream that is no longer
// read. They would else count as loading for ever. The cursors keep their places, in case the stream is read again.
func (r *router) endRetiredLoads(ctx context.Context) error {
	ended := false
	for _, read := range bucket.AllStreams(r.Spec, r.Origins) {
		if !read.Retired || spec.TableOf(r.Spec, read.Input) == nil {
			continue
		}
		for _, w := range r.writers {
			if c := w.bundles.Cursors[read.CursorName]; c.Seq <= c.Loaded {
				if c.Seq == 0 {
					c.Seq, c.Stamp = cmp.Or(read.Start, 1), read.Stamp
				}
				c.Loaded, ended = 0, true
				w.bundles.Cursors[read.CursorName] = c
			}
		}
	}
	if !ended {
		return nil
	}
	return r.writers.storeCursors(ctx)
}

package router

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// Version 1 split a message into records differently from later versions. The shards' cursors differ, so a
// message that version 1 routed to some shards must be split in the old way for the other shards too. A
// cursor's V1Before is the first sequence that is split in the new way.

// takeOverFromV1 sets V1Before in the cursors, if version 1 wrote the last bundle of any log. It then sends
// every shard a bundle, after which an old router that is still running can route nothing more.
func (r *router) takeOverFromV1(ctx context.Context) error {
	found := false
	for _, w := range r.writers {
		if w.bundles.Label().Version != version.First {
			continue
		}
		found = true
		for _, s := range r.readers.All {
			s.Cursor.V1Before = max(s.Cursor.V1Before, reader.FirstUntouched(w.bundles.Cursors[s.CursorName]))
		}
	}
	if !found {
		return nil
	}
	for _, w := range r.writers {
		for _, s := range r.readers.All {
			cursor := w.bundles.Cursors[s.CursorName]
			cursor.V1Before = s.Cursor.V1Before
			w.bundles.Cursors[s.CursorName] = cursor
		}
	}
	return r.writers.storeCursors(ctx)
}

func splitsByV1(s *reader.State) bool { return s.Head.Seq < s.Cursor.V1Before && s.Decoder == nil }

func (d *distributor) routeByV1(ctx context.Context, s reader.Reader, e *shardlog.Entry) error {
	unpacker := shardlog.Unpacker{Rules: version.First}
	return d.routeAll(ctx, s, unpacker.Records(e, s.Input))
}

package router

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Version 1 found other records in a message than later versions do. The shards' cursors
// differ, so a message that it has routed for some shards must be split in its way for
// the others too. The cursors carry the sequence at which that ends.

// takeOverFromV1 settles that sequence, if a log's last bundle is of version 1. It then
// sends every shard a bundle, after which a stale router can route nothing more.
func (r *router) takeOverFromV1(ctx context.Context) error {
	found := false
	for _, o := range r.outlets {
		if o.writer.Label().Version != version.First {
			continue
		}
		found = true
		for _, s := range r.readers {
			s.cursor.V1Before = max(s.cursor.V1Before, firstUntouched(o.writer.Cursors[s.name]))
		}
	}
	if !found {
		return nil
	}
	for _, o := range r.outlets {
		for _, s := range r.readers {
			cursor := o.writer.Cursors[s.name]
			cursor.V1Before = s.cursor.V1Before
			o.writer.Cursors[s.name] = cursor
		}
	}
	return r.storeCursors(ctx)
}

// firstUntouched returns the sequence of the first message that a cursor is not inside or past.
func firstUntouched(c shardlog.Cursor) uint64 {
	if c.Index > 0 {
		return c.Seq + 1
	}
	return c.Seq
}

func (s *sourceReader) splitsByV1() bool { return s.head.Seq < s.cursor.V1Before && s.decoder == nil }

func (r *router) copyByV1(ctx context.Context, s *sourceReader, e *shardlog.Entry) error {
	unpacker := shardlog.Unpacker{Rules: version.First}
	return r.placeAll(ctx, s, unpacker.Records(e, s.source))
}

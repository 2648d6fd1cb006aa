package reader

import (
	"cmp"
	"context"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Trim keeps the streams that from.create made for this join from growing for ever. It touches
// no stream of the user's. told has the cursors in each shard's last bundle.
func (set *Set) Trim(ctx context.Context, told []shardlog.Cursors) {
	for _, r := range set.All {
		if err := set.trimStream(ctx, r.State, told); err != nil {
			r.logger.Warn("cannot trim a source's stream", "error", err)
		}
	}
}

// Rescue is Trim for when the storage is full. It reports whether it has deleted anything, and
// whether messages older than keep are left.
func (set *Set) Rescue(ctx context.Context, told []shardlog.Cursors) (trimmed, stale bool, _ error) {
	for _, r := range set.All {
		if !names.IsFromStream(set.join.Name, r.Origin.Stream) {
			continue
		}
		err := set.trimStream(ctx, r.State, told)
		first := r.extent.First
		if err = cmp.Or(err, r.refresh(ctx)); err != nil {
			return trimmed, stale, err
		}
		trimmed = trimmed || r.extent.First > first
		stale = stale || r.extent.HasOlder(set.join.Keep)
	}
	return trimmed, stale, nil
}

// trimStream deletes what every shard has been sent and is older than keep.
func (set *Set) trimStream(ctx context.Context, s *State, told []shardlog.Cursors) error {
	if err := s.refresh(ctx); err != nil {
		return err
	}
	if !names.IsFromStream(set.join.Name, s.Origin.Stream) || !s.extent.HasOlder(set.join.Keep) {
		return nil
	}
	before := s.extent.Last + 1
	for _, sharer := range set.All {
		if sharer.Origin.Stream != s.Origin.Stream {
			continue
		}
		if skipped, err := firstSkipped(ctx, sharer.stream, shardlog.Furthest(told, sharer.CursorName)); skipped != nil || err != nil {
			return err // the stream has gone back, and the cursors mean nothing until a pass has placed them
		}
		before = min(before, shardlog.SentTo(told, sharer.CursorName, 0))
	}
	return s.stream.Trim(ctx, before, s.extent.Now.Add(-set.join.Keep))
}

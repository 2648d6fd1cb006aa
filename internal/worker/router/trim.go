package router

import (
	"cmp"
	"context"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// trim keeps the streams that from.create made for this join from growing for
// ever. It touches no stream of the user's.
func (r *router) trim(ctx context.Context) {
	for _, s := range r.readers {
		if err := r.trimStream(ctx, s); err != nil {
			r.Logger.Warn("cannot trim a source's stream", "error", err)
		}
	}
}

// trimStream deletes what every shard has been sent and is older than keep.
func (r *router) trimStream(ctx context.Context, s *sourceReader) error {
	if err := s.refresh(ctx); err != nil {
		return err
	}
	if !names.IsFromStream(r.Spec.Name, s.origin.Stream) || !s.extent.HasOlder(r.Spec.Keep) {
		return nil
	}
	told := r.toldCursors()
	before := s.extent.Last + 1
	for _, sharer := range r.readers {
		if sharer.origin.Stream != s.origin.Stream {
			continue
		}
		if skipped, err := sharer.firstSkipped(ctx, shardlog.Furthest(told, sharer.name)); skipped != nil || err != nil {
			return err // the cursors vouch for nothing until a pass has placed them
		}
		before = min(before, shardlog.SentTo(told, sharer.name, 0))
	}
	return s.stream.Trim(ctx, before, s.extent.Now.Add(-r.Spec.Keep))
}

// Rescue trims the streams that from.create made while the storage is full, when no
// router can run. It reports whether it has deleted anything, and whether messages
// older than keep are left in them.
func Rescue(ctx context.Context, config Config) (trimmed, stale bool, _ error) {
	r := &router{Config: config}
	noJoins := func(context.Context, string) (Join, error) { return Join{}, nil } // their rows are theirs to trim
	if err := cmp.Or(r.openReaders(ctx, noJoins), r.open(ctx)); err != nil {
		return false, false, err
	}
	for _, s := range r.readers {
		if !names.IsFromStream(r.Spec.Name, s.origin.Stream) {
			continue
		}
		err := r.trimStream(ctx, s)
		first := s.extent.First
		if err = cmp.Or(err, s.refresh(ctx)); err != nil {
			return trimmed, stale, err
		}
		trimmed = trimmed || s.extent.First > first
		stale = stale || s.extent.HasOlder(r.Spec.Keep)
	}
	return trimmed, stale, nil
}

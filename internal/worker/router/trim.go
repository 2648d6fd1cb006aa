package router

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/store"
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
	cutoff := s.extent.Now.Add(-r.Spec.Keep)
	if s.extent.First > s.extent.Last || !s.extent.FirstStamp.Before(cutoff) {
		return nil
	}
	before := store.Forever
	for _, sharer := range r.readers {
		for _, o := range r.outlets {
			if sharer.origin.Stream == s.origin.Stream {
				before = min(before, o.writer.Label().Cursors[sharer.source].Seq)
			}
		}
	}
	return s.stream.Trim(ctx, before, cutoff)
}

package router

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/store"
)

// trim keeps the streams that from.create made for this join from growing for
// ever. It touches no stream of the user's.
func (r *router) trim(ctx context.Context) {
	if time.Now().Before(r.nextTrim) {
		return
	}
	r.nextTrim = time.Now().Add(min(max(r.Spec.Keep/4, time.Second), time.Minute))
	for _, s := range r.readers {
		if err := r.trimStream(ctx, s); err != nil {
			r.Logger.Warn("cannot trim a source's stream", "error", err)
		}
	}
}

// trimStream deletes what every shard has been sent and is older than keep.
func (r *router) trimStream(ctx context.Context, s *sourceReader) error {
	cutoff := s.extent.Now.Add(-r.Spec.Keep)
	if s.extent.First > s.extent.Last || !s.extent.FirstStamp.Before(cutoff) {
		return nil
	}
	before := store.Forever
	for _, sharer := range r.readers {
		for _, w := range r.writers {
			if sharer.origin.Stream == s.origin.Stream {
				before = min(before, w.Cursors[sharer.source].Seq)
			}
		}
	}
	return s.stream.Trim(ctx, before, cutoff)
}

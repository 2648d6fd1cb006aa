package router

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/store"
)

// trim keeps the streams that from.create made for this join from growing for
// ever. It touches no stream of the user's.
func (r *router) trim(ctx context.Context) {
	if time.Now().Before(r.nextTrim) {
		return
	}
	r.nextTrim = time.Now().Add(min(max(r.store.Spec.Keep/4, time.Second), time.Minute))
	for _, t := range r.readers {
		if !names.IsFromStream(r.store.Spec.Name, t.origin.Stream) {
			continue
		}
		if err := r.trimStream(ctx, t); err != nil {
			r.logger.Warn("cannot trim a source's stream", "error", err)
		}
	}
}

// trimStream deletes what every shard has been sent and is older than keep.
func (r *router) trimStream(ctx context.Context, t *sourceReader) error {
	cutoff := t.info.TimeStamp.Add(-r.store.Spec.Keep)
	if t.info.State.Msgs == 0 || !t.info.State.FirstTime.Before(cutoff) {
		return nil
	}
	if other, err := r.store.OtherReader(ctx, t.origin.Stream); other != "" || err != nil {
		return err // how far the other join has read is not this one's to know
	}
	before := store.Forever
	for _, sharer := range r.readers {
		for _, c := range r.writers {
			if sharer.origin.Stream == t.origin.Stream {
				before = min(before, c.Cursors[sharer.source].Seq)
			}
		}
	}
	if kept, err := r.store.Since(ctx, t.origin.Stream, cutoff); err == nil {
		before = min(before, kept.Seq)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// Sequence 0 would mean everything.
	return r.store.Purge(ctx, t.origin.Stream, jetstream.WithPurgeSequence(max(before, 1)))
}

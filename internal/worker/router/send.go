package router

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// copy routes the records of a sourceReader's head.
func (r *router) copy(ctx context.Context, s *sourceReader) error {
	for rec := range r.unpacker.Records(s.head, s.source) {
		s.cursor.Index = rec.Index
		w := r.writers[r.reader.Read(rec).Shard]
		if s.cursor.Before(w.Cursors[s.source]) {
			continue // an earlier router got this far with this shard
		}
		item := shardlog.Item{Record: *rec}
		if w.Add(&item) {
			continue
		}
		if err := r.send(ctx); err != nil {
			return err
		}
		if !w.Add(&item) {
			item.Header, item.Data = nil, nil
			item.Fault = fmt.Sprintf("the record of %d bytes does not fit in the shard's log with its subject and headers: it is at sequence %d of stream %s",
				len(rec.Data), s.head.Seq, s.origin.Stream)
			if !w.Add(&item) {
				return fmt.Errorf("messages of %d bytes are too small to route anything: raise the server's max_payload", r.MaxMessage)
			}
		}
	}
	s.take()
	return nil
}

// send sends what has been gathered and, when it is due, the progress to the
// shards that got nothing.
func (r *router) send(ctx context.Context) error {
	complete := r.readers[0].clear
	for _, s := range r.readers {
		if s.clear.Before(complete) {
			complete = s.clear
		}
	}
	label := shardlog.Label{Version: spec.Needs(r.Spec)}
	if !complete.IsZero() {
		label.Time = complete.Add(-inFlight).UTC()
	}
	progress := time.Now().After(r.nextProgress)
	if progress {
		r.nextProgress = time.Now().Add(progressPeriod(r.Spec))
	}

	var group errgroup.Group
	for _, w := range r.writers {
		if w.Empty() && !progress {
			continue
		}
		for _, s := range r.readers {
			if !s.cursor.Before(w.Cursors[s.source]) {
				w.Cursors[s.source] = s.cursor
			}
		}
		group.Go(func() error { return w.Send(ctx, label) })
	}
	return group.Wait()
}

// progressPeriod is how late a timeout on a quiet shard may be.
func progressPeriod(join *spec.Spec) time.Duration {
	shortest := join.Timeout
	for source := range join.Sources {
		if wait := join.Wait(source); wait > 0 {
			shortest = min(shortest, wait)
		}
	}
	return min(max(shortest/10, 50*time.Millisecond), 2*time.Second)
}

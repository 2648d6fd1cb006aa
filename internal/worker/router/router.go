// Package router copies records from the user's own streams to the shards'
// logs, exactly once and merged by the time they were stored.
//
// Its bundles are also the join's ticks: they say how far every source is
// complete, so a router that is behind or down causes no timeout.
package router

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// pace is the least time between rounds that find the sources drained, and
	// roundTime the longest that a record is held back to fill a bundle.
	pace, roundTime = 3 * time.Millisecond, 50 * time.Millisecond
	// inFlight allows for messages that a cluster has stamped but not yet stored.
	inFlight = 50 * time.Millisecond
)

type router struct {
	store    *store.Store
	logger   *slog.Logger
	reader   *record.Reader
	unpacker shardlog.Unpacker
	readers  []*sourceReader
	writers  []*shardlog.BundleWriter // by shard
	arrived  chan struct{}

	nextProgress time.Time
	nextTrim     time.Time
}

// Run routes until stop is closed or ctx ends. After any error it can be run
// again at once, here or elsewhere, even beside a stale one.
func Run(ctx context.Context, stop <-chan struct{}, s *store.Store, logger *slog.Logger) error {
	r := &router{store: s, logger: logger, arrived: make(chan struct{}, 1)}
	if err := r.open(ctx); err != nil {
		return err
	}
	logger.Info("router started")
	stopped := errors.New("stopped")
	group, ctx := errgroup.WithContext(ctx)
	for _, t := range r.readers {
		from := t.cursor.Seq
		group.Go(func() error { return t.pump(ctx, from, r.arrived) })
	}
	group.Go(func() error { return r.route(ctx) })
	group.Go(func() error {
		select {
		case <-stop:
			return stopped
		case <-ctx.Done():
			return nil
		}
	})
	if err := group.Wait(); !errors.Is(err, stopped) {
		return err
	}
	return nil
}

// open starts each source where the shard that is furthest behind left off.
func (r *router) open(ctx context.Context) (err error) {
	join := r.store.Spec
	if r.reader, err = record.NewReader(join); err != nil {
		return err
	}
	for shard := range join.Shards {
		c, err := r.openWriter(ctx, shard)
		if err != nil {
			return err
		}
		r.writers = append(r.writers, c)
	}
	for i, source := range join.Sources {
		t := &sourceReader{
			store: r.store, logger: r.logger, source: source.Name, subject: source.From.Subject, origin: r.store.Origins[i],
			cursor: r.writers[0].Cursors[source.Name], incoming: make(chan shardlog.Entry, 64),
		}
		for _, c := range r.writers {
			if c.Cursors[t.source].Before(t.cursor) {
				t.cursor = c.Cursors[t.source]
			}
		}
		t.cursor.Seq = max(t.cursor.Seq, t.origin.Start)
		if err := t.refresh(ctx); err != nil {
			return err
		}
		r.readers = append(r.readers, t)
	}
	return nil
}

func (r *router) openWriter(ctx context.Context, shard int) (*shardlog.BundleWriter, error) {
	// If the log has been purged, the mark still knows what the shard had read.
	committed, _, err := r.store.Mark(ctx, shard)
	if store.IsTransient(err) {
		return nil, err
	}
	c, err := shardlog.OpenBundleWriter(ctx, r.store.Shard(shard), shardlog.Router, r.store.MaxMessage(), len(r.store.Spec.Sources))
	if committed != nil {
		for source, cursor := range committed.Routed {
			if c.Cursors[source].Before(cursor) {
				c.Cursors[source] = cursor
			}
		}
	}
	return c, err
}

func (r *router) route(ctx context.Context) error {
	for ctx.Err() == nil {
		start := time.Now()
		drained, err := r.round(ctx, start.Add(roundTime))
		if err == nil {
			err = r.send(ctx)
		}
		if err != nil {
			return err
		}
		if drained {
			r.trim(ctx)
			r.rest(ctx, start)
		}
	}
	return ctx.Err()
}

// rest waits until there is something to do, and for the round to have taken its pace.
func (r *router) rest(ctx context.Context, start time.Time) {
	if !slices.ContainsFunc(r.readers, func(t *sourceReader) bool { return t.head != nil || len(t.incoming) > 0 }) {
		select {
		case <-r.arrived:
		case <-time.After(time.Until(r.nextProgress)):
		case <-ctx.Done():
		}
	}
	time.Sleep(pace - time.Since(start))
}

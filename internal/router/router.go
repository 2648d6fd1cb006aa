// Package router copies records from the user's own streams to the shards'
// logs, exactly once and merged by the time they were stored.
//
// Its bundles are also the join's ticks: they say how far every source is
// complete, so a router that is behind or down causes no timeout.
package router

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/courier"
	"github.com/jetjoin/jetjoin/internal/entry"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/join"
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
	reader   *join.Reader
	unpacker entry.Unpacker
	taps     []*tap
	couriers []*courier.Courier // by shard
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
	for _, t := range r.taps {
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
	spec := r.store.Spec
	if r.reader, err = join.NewReader(spec); err != nil {
		return err
	}
	for shard := range spec.Shards {
		c, err := r.openCourier(ctx, shard)
		if err != nil {
			return err
		}
		r.couriers = append(r.couriers, c)
	}
	for i, source := range spec.Sources {
		t := &tap{
			store: r.store, logger: r.logger, source: source.Name, subject: source.From.Subject, origin: r.store.Origins[i],
			cursor: r.couriers[0].Cursors[source.Name], incoming: make(chan entry.Entry, 64),
		}
		for _, c := range r.couriers {
			if c.Cursors[t.source].Before(t.cursor) {
				t.cursor = c.Cursors[t.source]
			}
		}
		t.cursor.Seq = max(t.cursor.Seq, t.origin.Start)
		if err := t.refresh(ctx); err != nil {
			return err
		}
		r.taps = append(r.taps, t)
	}
	return nil
}

func (r *router) openCourier(ctx context.Context, shard int) (*courier.Courier, error) {
	// If the log has been purged, the mark still knows what the shard had read.
	committed, _, err := r.store.Mark(ctx, shard)
	if store.Passing(err) {
		return nil, err
	}
	c, err := courier.Open(ctx, r.store, shard, entry.Router, len(r.store.Spec.Sources))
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

// round routes until the deadline, or until the sources are drained as far as
// one probe of each shows.
func (r *router) round(ctx context.Context, deadline time.Time) (drained bool, err error) {
	for probed := false; ; {
		next, blocker, err := r.earliest(ctx)
		switch {
		case err != nil:
			return false, err
		case next != nil:
			if err := r.copy(ctx, next); err != nil {
				return false, err
			}
			if time.Now().After(deadline) {
				return false, nil
			}
		case probed && !blocker.behind():
			return true, nil
		default:
			came, err := blocker.await(ctx)
			if !came {
				probed, err = r.probe(ctx)
			}
			if err != nil {
				return false, err
			}
		}
	}
}

// earliest returns the tap whose head is the next message of all. If another
// source may yet turn out to have an earlier one, it returns that as the blocker.
func (r *router) earliest(ctx context.Context) (next, blocker *tap, err error) {
	for _, t := range r.taps {
		if err := t.fill(ctx); err != nil {
			return nil, nil, err
		}
		if next == nil || t.clear.Before(next.clear) || t.clear.Equal(next.clear) && next.head == nil {
			next = t
		}
	}
	if next.head == nil {
		return nil, next, nil
	}
	return next, nil, nil
}

// probe probes each source without a head, and reports whether any was drained.
func (r *router) probe(ctx context.Context) (drained bool, err error) {
	for _, t := range r.taps {
		if t.head == nil {
			if err := t.probe(ctx); err != nil {
				return false, err
			}
			drained = drained || t.head == nil
		}
	}
	return drained, nil
}

// copy routes the records of a tap's head.
func (r *router) copy(ctx context.Context, t *tap) error {
	for rec := range r.unpacker.Records(t.head, t.source) {
		t.cursor.Index = rec.Index
		c := r.couriers[r.reader.Read(rec).Shard]
		if t.cursor.Before(c.Cursors[t.source]) {
			continue // an earlier router got this far with this shard
		}
		item := entry.Item{Record: *rec}
		if c.Add(&item) {
			continue
		}
		if err := r.send(ctx); err != nil {
			return err
		}
		if !c.Add(&item) {
			item.Header, item.Data = nil, nil
			item.Fault = fmt.Sprintf("the record of %d bytes does not fit in the shard's log with its subject and headers: it is at sequence %d of stream %s",
				len(rec.Data), t.head.Seq, t.origin.Stream)
			if !c.Add(&item) {
				return fmt.Errorf("messages of %d bytes are too small to route anything: raise the server's max_payload", r.store.MaxMessage())
			}
		}
	}
	t.take()
	return nil
}

// send sends what has been gathered and, when it is due, the progress to the
// shards that got nothing.
func (r *router) send(ctx context.Context) error {
	complete := r.taps[0].clear
	for _, t := range r.taps {
		if t.clear.Before(complete) {
			complete = t.clear
		}
	}
	var label entry.Label
	if !complete.IsZero() {
		label.Time = complete.Add(-inFlight).UTC()
	}
	progress := time.Now().After(r.nextProgress)
	if progress {
		r.nextProgress = time.Now().Add(progressPeriod(r.store.Spec))
	}

	var group errgroup.Group
	for _, c := range r.couriers {
		if c.Empty() && !progress {
			continue
		}
		for _, t := range r.taps {
			if !t.cursor.Before(c.Cursors[t.source]) {
				c.Cursors[t.source] = t.cursor
			}
		}
		group.Go(func() error { return c.Send(ctx, label) })
	}
	return group.Wait()
}

// progressPeriod is how late a timeout on a quiet shard may be.
func progressPeriod(spec *join.Spec) time.Duration {
	shortest := spec.Timeout
	for source := range spec.Sources {
		if wait := spec.Wait(source); wait > 0 {
			shortest = min(shortest, wait)
		}
	}
	return min(max(shortest/10, 50*time.Millisecond), 2*time.Second)
}

// rest waits until there is something to do, and for the round to have taken its pace.
func (r *router) rest(ctx context.Context, start time.Time) {
	if !slices.ContainsFunc(r.taps, func(t *tap) bool { return t.head != nil || len(t.incoming) > 0 }) {
		select {
		case <-r.arrived:
		case <-time.After(time.Until(r.nextProgress)):
		case <-ctx.Done():
		}
	}
	time.Sleep(pace - time.Since(start))
}

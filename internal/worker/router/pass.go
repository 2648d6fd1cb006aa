package router

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

const (
	// Rounds that find the sources drained come at most once a pace on average, and up to burst in a row. So a
	// trickle is sent at once, and more records than that gather in bundles.
	pace, burst = 3 * time.Millisecond, 8
	// roundTime is the longest that a record is held back to fill a bundle.
	roundTime = 50 * time.Millisecond
	// resendPause is the least time between tries at a log that is full.
	resendPause = 500 * time.Millisecond
)

// pass routes records to the shards whose logs have room, starting at the cursor of the shard that is furthest
// behind. A shard with a full log is left out, so it delays no other shard and needs no buffer: its records
// stay in the user's streams until a later pass goes back for them. The pass lasts until route returns an error.
func (r *router) pass(ctx context.Context, route func(context.Context) error) error {
	if err := r.placeCursors(ctx); err != nil {
		return err
	}
	if err := r.beginLoads(ctx); err != nil {
		return err
	}
	open := slices.DeleteFunc(slices.Clone(r.writers), (*shardWriter).full)
	if len(open) == 0 {
		return r.awaitRoom(ctx)
	}
	for _, s := range r.readers.All {
		from, furthest := slices.MinFunc(open.cursorsOf(s.State), byPlace), slices.MaxFunc(r.writers.cursorsOf(s.State), byPlace)
		if err := s.Seek(ctx, from, furthest); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range r.readers.All {
		s.Prefetch(ctx, group, r.news)
	}
	group.Go(func() error { return route(ctx) })
	err := group.Wait()
	for _, w := range open {
		if !w.full() {
			w.advance(r.readers.All) // so that the next pass need not go back for it
		}
	}
	return err
}

func byPlace(c, d shardlog.Cursor) int {
	switch {
	case c.Before(d):
		return -1
	case d.Before(c):
		return 1
	}
	return 0
}

// placeCursors checks every shard's cursors against their streams as those are now.
func (r *router) placeCursors(ctx context.Context) error {
	for _, s := range r.readers.All {
		placed, err := s.Place(ctx, r.writers.cursorsOf(s.State))
		if errors.Is(err, reader.ErrNotRemade) {
			placed, err = r.awaitRemadeRows(ctx, s)
		}
		if err != nil {
			return err
		}
		r.writers.setCursors(s.State, placed)
	}
	return nil
}

// beginLoads starts a new load of each bucket that needs one. Each shard that has room in its log, and has not
// begun a bucket's latest load, is then told to clear that table and start the load.
func (r *router) beginLoads(ctx context.Context) error {
	for _, b := range r.readers.Buckets {
		start := b.BeginPass(r.shardsFor(b), r.writers.latestTold())
		for _, w := range r.writers {
			if err := w.beginLoad(ctx, b, start); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLoads returns reader.ErrNewPass if a bucket is to be loaded again.
func (r *router) checkLoads() error {
	for _, b := range r.readers.Buckets {
		if err := b.Check(r.shardsFor(b)); err != nil {
			return err
		}
	}
	return nil
}

func (r *router) shardsFor(b *reader.Bucket) reader.Shards {
	return reader.Shards{Asked: r.writers.loadAsked(b), Complete: r.readers.Complete()}
}

// round routes until the deadline, or until the inputs are drained.
func (r *router) round(ctx context.Context, deadline time.Time) (drained bool, _ error) {
	if err := r.readers.LimitTime(ctx, r.writers.latestTold); err != nil {
		return false, err
	}
	return r.readers.Merge(ctx, deadline, r.distributor.routeHead)
}

// route runs rounds, and sends the bundles of each, until the pass ends.
func (r *router) route(ctx context.Context) error {
	for ctx.Err() == nil {
		start := time.Now()
		drained, err := r.round(ctx, start.Add(roundTime))
		if err == nil {
			err = r.send(ctx)
		}
		if err == nil {
			err = r.sweep(ctx)
		}
		if err == nil {
			err = r.resend(ctx)
		}
		r.news.Lower() // whatever has raised it is looked at below, or by rest
		if err == nil {
			err = cmp.Or(r.readers.CheckRewinds(), r.checkLoads())
		}
		if err != nil {
			return err
		}
		if drained {
			r.rest(ctx, start)
		}
	}
	return ctx.Err()
}

// rest waits until there is something to do, and the pace allows another round. The last one began at start.
func (r *router) rest(ctx context.Context, start time.Time) {
	if !r.readers.HasFetched() {
		wait := r.progress.untilProgress()
		if r.writers.anyFull() {
			wait = min(wait, time.Until(r.nextResend))
		}
		select {
		case <-r.news:
		case <-time.After(r.readers.Pause(wait)):
		case <-ctx.Done():
		}
	}
	if earliest := start.Add(-burst * pace); r.nextRound.Before(earliest) {
		r.nextRound = earliest
	}
	r.nextRound = r.nextRound.Add(pace)
	time.Sleep(time.Until(r.nextRound))
}

// resend tries again to append the bundles that full logs refused, unless the last try was too recent. It
// returns reader.ErrNewPass if a log accepts its bundle.
func (r *router) resend(ctx context.Context) error {
	start := time.Now()
	if start.Before(r.nextResend) || !r.writers.anyFull() {
		return nil
	}
	full := slices.DeleteFunc(slices.Clone(r.writers), func(w *shardWriter) bool { return !w.full() })
	if err := reader.Together(full, func(w *shardWriter) error { return w.append(ctx, *w.refused) }); err != nil {
		return err
	}
	r.nextResend = time.Now().Add(max(resendPause, 10*time.Since(start)))
	if slices.ContainsFunc(full, func(w *shardWriter) bool { return !w.full() }) {
		return reader.ErrNewPass
	}
	return nil
}

// awaitRoom runs in place of a pass when every log is full. It resends the refused bundles until a log accepts
// one.
func (r *router) awaitRoom(ctx context.Context) error {
	for {
		select {
		case <-time.After(time.Until(r.nextResend)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := r.resend(ctx); err != nil {
			return err
		}
	}
}

package router

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
)

// watchPeriod is the longest time between looks at the marks, while those are cheap.
const watchPeriod = 500 * time.Millisecond

// markWatcher keeps each outlet's mark up to date. It polls, because a worker has no
// right to subscribe to marks, and an idle join costs it one request a look.
type markWatcher struct {
	output  Output
	outlets []*outlet
	period  time.Duration
	logger  *slog.Logger
	// seen is the sequence of the output stream up to which the marks are known.
	seen uint64
	read atomic.Bool // whether another join reads this one
}

// watch goes on until ctx ends or it meets a newer format, and signals each change.
func (w *markWatcher) watch(ctx context.Context, changed signal) error {
	for pause := w.period; ; {
		if read := w.output.IsRead(ctx); read != w.read.Swap(read) {
			changed.raise()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		start, before := time.Now(), w.seen
		if err := w.look(ctx); version.IsNewer(err) {
			return err
		} else if err != nil && ctx.Err() == nil {
			w.logger.Warn("cannot read the marks, so timeouts are delayed", "error", err)
		}
		if w.seen != before {
			changed.raise()
		}
		pause = max(w.period, min(4*time.Since(start), notePeriod))
	}
}

// look reads the marks that are new one after the other or, if many are, all at once.
func (w *markWatcher) look(ctx context.Context) error {
	end, err := w.output.End(ctx)
	if err != nil || end == w.seen {
		return err
	}
	if end > w.seen { // else the stream was made anew
		if caughtUp, err := w.follow(ctx, end); caughtUp || err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, o := range w.outlets {
		group.Go(func() error { return o.readMark(ctx) })
	}
	if err = group.Wait(); err == nil {
		w.seen = end
	}
	return err
}

// follow reads a few marks in the order that they were stored, and reports whether
// that was all of those up to end.
func (w *markWatcher) follow(ctx context.Context, end uint64) (caughtUp bool, _ error) {
	for range 2 + len(w.outlets)/16 {
		next, err := w.output.NextMark(ctx, w.seen+1)
		switch {
		case errors.Is(err, natsx.ErrNotFound):
			w.seen = max(w.seen, end)
			return true, nil
		case err == nil:
			w.outlets[next.Shard].mark.Store(next.Mark)
		case !errors.Is(err, mark.ErrUnreadable):
			return false, err
		}
		// Passing the end proves nothing: a mark before it may have been replaced since.
		w.seen = next.Seq
	}
	return false, nil
}

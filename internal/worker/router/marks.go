package router

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// watchPeriod is the longest pause between two polls of the shards' marks, unless polling is slow. It grows to
// idleWatchPeriod when there has been no bundle and no mark for [natsx.IdleTime].
const watchPeriod, idleWatchPeriod = 500 * time.Millisecond, 2 * time.Second

// markWatcher keeps each shardWriter's mark up to date. It polls, because a worker has no
// right to subscribe to marks, and an idle join costs it one request a look.
type markWatcher struct {
	output  Output
	writers shardWriters
	period  time.Duration
	// expected is raised when a bundle is sent, which a mark will answer.
	expected reader.Signal
	logger   *slog.Logger
	// seen is the sequence of the output stream up to which the marks are known.
	seen uint64
	read atomic.Bool // whether another join reads this one
}

// watch polls the shards' marks, and raises changed when there is news. It returns when ctx ends, or when it
// finds a mark that a newer release wrote.
func (m *markWatcher) watch(ctx context.Context, changed reader.Signal) error {
	for pause, active := m.period, time.Now(); ; {
		if read := m.output.IsRead(ctx); read != m.read.Swap(read) {
			changed.Raise()
		}
		var woken reader.Signal
		if len(m.expected) > 0 {
			m.expected.Lower()
			active = time.Now()
		} else if time.Since(active) >= natsx.IdleTime {
			pause, woken = natsx.UntilPoll(idleWatchPeriod), m.expected
		}
		select {
		case <-time.After(pause):
		case <-woken:
			pause, active = m.period, time.Now()
			continue
		case <-ctx.Done():
			return ctx.Err()
		}
		start, before := time.Now(), m.seen
		if err := m.look(ctx); version.IsNewer(err) {
			return err
		} else if err != nil && ctx.Err() == nil {
			m.logger.Warn("cannot read the marks, so timeouts are delayed", "error", err)
		}
		if m.seen != before {
			active = start
			changed.Raise()
		}
		pause = max(m.period, min(4*time.Since(start), idleWatchPeriod))
	}
}

// look reads the marks that were stored since the last call. If there are many, it instead fetches the latest
// mark of every shard in parallel.
func (m *markWatcher) look(ctx context.Context) error {
	end, err := m.output.End(ctx)
	if err != nil || end == m.seen {
		return err
	}
	if end > m.seen { // else the stream was made anew
		if caughtUp, err := m.follow(ctx, end); caughtUp || err != nil {
			return err
		}
	}
	if err = reader.Together(m.writers, func(w *shardWriter) error { return w.readMark(ctx) }); err == nil {
		m.seen = end
	}
	return err
}

// follow reads a limited number of new marks, in the order that they were stored, and reports whether it has
// read them all. end is the output stream's last sequence.
func (m *markWatcher) follow(ctx context.Context, end uint64) (caughtUp bool, _ error) {
	for range 2 + len(m.writers)/16 {
		next, err := m.output.NextMark(ctx, m.seen+1)
		switch {
		case errors.Is(err, natsx.ErrNotFound):
			m.seen = max(m.seen, end)
			return true, nil
		case err == nil:
			m.writers[next.Shard].mark.Store(next.Mark)
		case !errors.Is(err, mark.ErrUnreadable):
			return false, err
		}
		// Passing the end proves nothing: a mark before it may have been replaced since.
		m.seen = next.Seq
	}
	return false, nil
}

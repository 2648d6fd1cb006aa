package router

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// shardWriter gathers one shard's records into bundles, and appends those to the shard's log.
type shardWriter struct {
	number  int
	shard   Shard
	bundles *shardlog.BundleWriter
	logger  *slog.Logger
	// refused is the label of a bundle that the log had no room for, or nil. The bundle's records stay in
	// bundles until a resend succeeds.
	refused *shardlog.Label

	mark atomic.Pointer[mark.Mark] // the latest known; nil for none
	// answered is the log position (Seq) of the shard's mark at the time when the shard was last sent a bundle
	// without records.
	answered  uint64
	period    time.Duration // the least between two bundles of progress
	notBefore time.Time     // for the next progress
}

func openShardWriter(ctx context.Context, config *Config, number, cursors int) (w *shardWriter, err error) {
	w = &shardWriter{number: number, shard: config.Shards[number], logger: config.Logger, period: progressPeriod(config.Spec)}
	if err := w.readMark(ctx); err != nil {
		return nil, err
	}
	// A label has the cursors, and a count for each input.
	w.bundles, err = shardlog.OpenBundleWriter(ctx, w.shard, shardlog.Router, config.MaxMessage, cursors+len(config.Sources))
	if err == nil {
		err = w.bundles.HashBy(config.Topology)
	}
	// If the log has been purged, the mark still knows what the shard had read.
	if committed := w.mark.Load(); committed != nil {
		for source, cursor := range committed.Routed {
			if w.bundles.Cursors[source].Before(cursor) {
				w.bundles.Cursors[source] = cursor
			}
		}
	}
	return w, err
}

func (w *shardWriter) readMark(ctx context.Context) error {
	m, _, err := w.shard.Mark(ctx)
	if err != nil && !errors.Is(err, natsx.ErrNotFound) && !errors.Is(err, mark.ErrUnreadable) {
		return err
	}
	w.mark.Store(m)
	return nil
}

func (w *shardWriter) full() bool { return w.refused != nil }

// behind reports whether any reader has advanced beyond its cursor in the last bundle of the shard's log.
func (w *shardWriter) behind(readers []reader.Reader) bool {
	told := w.bundles.Label().Cursors
	return slices.ContainsFunc(readers, func(s reader.Reader) bool {
		return told[s.CursorName].Before(s.Cursor) || told[s.CursorName].Row < s.Cursor.Row && !s.Cursor.Before(told[s.CursorName])
	})
}

// advance moves the next bundle's cursors up to the readers'. The bundle must
// already have all the shard's records before those cursors.
func (w *shardWriter) advance(readers []reader.Reader) {
	for _, s := range readers {
		if !s.Cursor.Before(w.bundles.Cursors[s.CursorName]) {
			w.bundles.Cursors[s.CursorName] = s.Cursor
		}
	}
}

// send appends the records gathered, or else progress, under a label whose time is
// how far the sources are complete.
func (w *shardWriter) send(ctx context.Context, label shardlog.Label) (err error) {
	if w.bundles.Empty() {
		m := w.mark.Load()
		if label.Lag, err = w.lag(ctx, m, label.Time); err != nil {
			return err
		}
		if w.notBefore = time.Now().Add(w.period); m != nil {
			w.answered = m.Seq
		}
	}
	if !label.Time.IsZero() {
		label.Time = label.Time.Add(-label.Lag)
	}
	if last := w.bundles.Label().Time; label.Time.Before(last) {
		label.Time = last // as when a pass goes back
	}
	return w.append(ctx, label)
}

// append sends the next bundle. A log without room is no error: the writer keeps the records, and counts as full.
func (w *shardWriter) append(ctx context.Context, label shardlog.Label) error {
	switch err := w.bundles.Send(ctx, label); {
	case !errors.Is(err, natsx.ErrFull):
		w.refused = nil
		return err
	case w.bundles.Empty():
		w.logger.Warn("a shard's log is full, so its timeouts are delayed", "shard", w.number, "error", err)
		w.answered, w.notBefore = 0, time.Now().Add(max(w.period, resendPause))
	default:
		w.logger.Warn("a shard's log is full, so its records wait in their streams", "shard", w.number, "error", err)
		w.refused = &label
	}
	return nil
}

// awaits reports whether the record at a reader's cursor is to be given to the shard now. It is false if the
// shard already has the record, or if the shard's log is full, in which case a later pass brings the record.
func (w *shardWriter) awaits(s *reader.State) bool {
	return !w.full() && (s.IsPastAll() || !s.Cursor.Before(w.bundles.Cursors[s.CursorName]))
}

// filter counts the record at a reader's cursor as filtered out, unless the shard does not await that record.
func (w *shardWriter) filter(s *reader.State) {
	if w.awaits(s) {
		w.bundles.Filter(s.Input)
	}
}

// add puts an item in the next bundle, and reports whether it fits. If the item is an upstream join's row, the
// bundle also limits the shard's clock, so that the row is not late.
func (w *shardWriter) add(s reader.Reader, item *shardlog.Item) (fits bool) {
	if earliest, limited := s.ClockLimit(); limited {
		w.bundles.LimitClock(s.Input, earliest)
	}
	return w.bundles.Add(item)
}

// beginLoad prepares the shard for a new load of bucket b: the next bundle clears the table, and the bucket's
// cursor becomes start. It does nothing if the shard has begun that load already, or if its log is full.
func (w *shardWriter) beginLoad(ctx context.Context, b *reader.Bucket, start shardlog.Cursor) error {
	if w.full() || w.bundles.Cursors[b.CursorName].Load == start.Load {
		return nil
	}
	if w.bundles.HasItems() { // they are to come before the table is cleared
		if err := w.send(ctx, shardlog.Label{ClockLimits: w.bundles.Label().ClockLimits}); err != nil || w.full() {
			return err
		}
	}
	w.bundles.Clear(b.Input)
	w.bundles.Cursors[b.CursorName] = start
	return nil
}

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
)

// outlet is the router's side of one shard.
type outlet struct {
	number int
	shard  Shard
	writer *shardlog.BundleWriter
	logger *slog.Logger
	// refused is the label of the writer's records while the log has no room for them.
	refused *shardlog.Label

	mark atomic.Pointer[mark.Mark] // the latest known; nil for none
	// answered is the place in the log of the mark that the last progress went by.
	answered  uint64
	period    time.Duration
	notBefore time.Time // for the next progress
}

func openOutlet(ctx context.Context, config *Config, number, cursors int) (o *outlet, err error) {
	o = &outlet{number: number, shard: config.Shards[number], logger: config.Logger, period: progressPeriod(config.Spec)}
	if err := o.readMark(ctx); err != nil {
		return nil, err
	}
	// A label has the cursors, and a count for each input.
	o.writer, err = shardlog.OpenBundleWriter(ctx, o.shard, shardlog.Router, config.MaxMessage, cursors+len(config.Sources))
	// If the log has been purged, the mark still knows what the shard had read.
	if committed := o.mark.Load(); committed != nil {
		for source, cursor := range committed.Routed {
			if o.writer.Cursors[source].Before(cursor) {
				o.writer.Cursors[source] = cursor
			}
		}
	}
	return o, err
}

func (o *outlet) readMark(ctx context.Context) error {
	m, _, err := o.shard.Mark(ctx)
	if err != nil && !errors.Is(err, natsx.ErrNotFound) && !errors.Is(err, mark.ErrUnreadable) {
		return err
	}
	o.mark.Store(m)
	return nil
}

func (o *outlet) full() bool { return o.refused != nil }

// behind reports whether the log's last bundle has a cursor before a reader's.
func (o *outlet) behind(readers []*sourceReader) bool {
	told := o.writer.Label().Cursors
	return slices.ContainsFunc(readers, func(s *sourceReader) bool {
		return told[s.name].Before(s.cursor) || told[s.name].Row < s.cursor.Row && !s.cursor.Before(told[s.name])
	})
}

// advance moves the next bundle's cursors up to the readers'. The writer must have
// been given all its records before those.
func (o *outlet) advance(readers []*sourceReader) {
	for _, s := range readers {
		if !s.cursor.Before(o.writer.Cursors[s.name]) {
			o.writer.Cursors[s.name] = s.cursor
		}
	}
}

// send appends the records gathered, or else progress, under a label whose time is
// how far the sources are complete.
func (o *outlet) send(ctx context.Context, label shardlog.Label) (err error) {
	if o.writer.Empty() {
		m := o.mark.Load()
		if label.Lag, err = o.lag(ctx, m, label.Time); err != nil {
			return err
		}
		if o.notBefore = time.Now().Add(o.period); m != nil {
			o.answered = m.Seq
		}
	}
	if !label.Time.IsZero() {
		label.Time = label.Time.Add(-label.Lag)
	}
	if last := o.writer.Label().Time; label.Time.Before(last) {
		label.Time = last // as when a pass goes back
	}
	return o.append(ctx, label)
}

// append takes a log without room for no error.
func (o *outlet) append(ctx context.Context, label shardlog.Label) error {
	switch err := o.writer.Send(ctx, label); {
	case !errors.Is(err, natsx.ErrFull):
		o.refused = nil
		return err
	case o.writer.Empty():
		o.logger.Warn("a shard's log is full, so its timeouts are delayed", "shard", o.number, "error", err)
		o.answered, o.notBefore = 0, time.Now().Add(max(o.period, resendPause))
	default:
		o.logger.Warn("a shard's log is full, so its records wait in their streams", "shard", o.number, "error", err)
		o.refused = &label
	}
	return nil
}

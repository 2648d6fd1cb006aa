// Package logs is the shards' logs. A log is a stream that holds, in order, everything that
// its shard decides on: producers' messages, bundles of records from the router, and ticks.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Logs is the logs of all of a join's shards.
type Logs struct {
	join *catalog.Join
	// refused is when a bundle last found the storage full.
	refused atomic.Pointer[time.Time]
}

// New returns a join's logs.
func New(join *catalog.Join) *Logs { return &Logs{join: join} }

// Blocked says why bundles cannot be stored, if the storage has refused one in the last five
// seconds.
func (l *Logs) Blocked() string {
	if at := l.refused.Load(); at != nil && time.Since(*at) < 5*time.Second {
		return natsx.FullStorage
	}
	return ""
}

// Log is the log of one shard. Its owner reads it through a durable consumer.
type Log struct {
	*natsx.Durable

	all    *Logs
	join   string // its name
	number int
	stream natsx.Stream
}

// Of returns the log of a shard.
func (l *Logs) Of(shard int) *Log {
	join := l.join.Spec
	stream := l.join.NATS.Stream(l.join.Topology().Log(shard))
	return &Log{ownersConsumer(stream, l.join.Topology().Count()), l, join.Name, shard, stream}
}

// Bounds returns the extent of the log.
func (l *Log) Bounds(ctx context.Context) (natsx.Bounds, error) {
	info, err := l.stream.Info(ctx)
	if err != nil {
		return natsx.Bounds{}, err
	}
	return natsx.BoundsOf(info), nil
}

// Next returns the log's first entry at or after a sequence, or ErrNotFound.
func (l *Log) Next(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return l.stream.Next(ctx, ">", seq)
}

// Since returns the log's first entry stored at or after a time, or ErrNotFound.
func (l *Log) Since(ctx context.Context, t time.Time) (shardlog.Entry, error) {
	return l.stream.Since(ctx, t)
}

// Scan yields the log's entries from one sequence to another, both included.
func (l *Log) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return l.all.join.NATS.Scan(ctx, natsx.Span{Stream: l.stream.Name(), Filter: ">", From: from, To: to})
}

// Walk is [natsx.Client.Walk] for the log.
func (l *Log) Walk(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return l.all.join.NATS.Walk(ctx, natsx.Span{Stream: l.stream.Name(), Filter: ">", From: from, To: to})
}

// Tick appends a tick to the log and returns its sequence. A tick is an empty message, which tells
// the shard the time when no record does.
func (l *Log) Tick(ctx context.Context) (uint64, error) {
	return l.all.join.NATS.Publish(ctx, &nats.Msg{Subject: shardlog.Tick.Subject(l.join, l.number)})
}

// LastBundle returns the label and the sequence of the log's last bundle of a kind, or zero values
// if there is none. A bundle is a message of many records, and its label says how far their sender
// had got. The label has all the cursors, even if the bundle has only those that changed.
func (l *Log) LastBundle(ctx context.Context, kind shardlog.Kind) (shardlog.Label, uint64, error) {
	label, seq, err := l.lastLabel(ctx, kind)
	for err == nil && label.Base > 0 {
		cursors, whole, readErr := l.cursorsBetween(ctx, kind, label.Base, seq)
		if readErr != nil {
			return label, seq, readErr
		}
		maps.Copy(cursors, label.Cursors)
		if label.Cursors = cursors; whole {
			break
		}
		// Either a later base has let the log be trimmed, or someone has purged it. After a purge,
		// the shard's mark has the other cursors.
		later, laterSeq, laterErr := l.lastLabel(ctx, kind)
		if laterErr == nil && later.Base == label.Base {
			break
		}
		label, seq, err = later, laterSeq, laterErr
	}
	return label, seq, err
}

// cursorsBetween adds up the cursors of the bundles from base up to, and not including, end. whole
// is false if some of those bundles have been deleted.
func (l *Log) cursorsBetween(ctx context.Context, kind shardlog.Kind, base, end uint64) (_ shardlog.Cursors, whole bool, _ error) {
	cursors := shardlog.Cursors{}
	for seq := base; seq < end; {
		e, err := l.stream.Next(ctx, kind.Subject(l.join, l.number), seq)
		if errors.Is(err, natsx.ErrNotFound) || err == nil && e.Seq >= end {
			break
		} else if err != nil {
			return nil, false, err
		}
		label, _, err := shardlog.ReadLabel(e.Data)
		if err != nil {
			return nil, false, fmt.Errorf("entry %d of stream %s: %w", e.Seq, l.stream.Name(), err)
		}
		maps.Copy(cursors, label.Cursors)
		seq = e.Seq + 1
	}
	// A log is trimmed from its start, so if the base is there now, nothing after it was missing.
	first, err := l.stream.Next(ctx, kind.Subject(l.join, l.number), base)
	if errors.Is(err, natsx.ErrNotFound) {
		return cursors, false, nil
	}
	return cursors, first.Seq == base, err
}

// lastLabel is [Log.LastBundle] with only the cursors that the bundle has itself.
func (l *Log) lastLabel(ctx context.Context, kind shardlog.Kind) (shardlog.Label, uint64, error) {
	e, err := l.stream.Last(ctx, kind.Subject(l.join, l.number))
	if errors.Is(err, natsx.ErrNotFound) {
		return shardlog.Label{}, 0, nil
	} else if err != nil {
		return shardlog.Label{}, 0, err
	}
	label, _, err := shardlog.ReadLabel(e.Data)
	if err != nil {
		err = fmt.Errorf("entry %d of stream %s: %w", e.Seq, l.stream.Name(), err)
	}
	return label, e.Seq, err
}

// NextBundle returns the log's first bundle of a kind at or after a sequence, or ErrNotFound.
func (l *Log) NextBundle(ctx context.Context, kind shardlog.Kind, seq uint64) (shardlog.Entry, error) {
	return l.stream.Next(ctx, kind.Subject(l.join, l.number), seq)
}

// AppendBundle appends a bundle and returns its sequence, provided that the last bundle of its kind
// is still at the sequence previous. Otherwise it returns ErrConflict.
func (l *Log) AppendBundle(ctx context.Context, kind shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	msg := &nats.Msg{Subject: kind.Subject(l.join, l.number), Data: bundle}
	seq, err := l.all.join.NATS.Publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(previous))
	if natsx.IsRefusal(err, natsx.CodeAccountLimit, natsx.CodeServerLimit) {
		l.all.refused.Store(new(time.Now()))
	}
	return seq, err
}

// Trim deletes the log's entries before a sequence, but never the last bundle
// of a kind or its base, which hold its sender's progress.
func (l *Log) Trim(ctx context.Context, before uint64) error {
	sender := shardlog.Router
	if _, _, isChild := l.all.join.Topology().Parent(l.number); isChild && !l.all.join.Spec.Routed() {
		sender = shardlog.Passed
	}
	last, routed, err := l.lastLabel(ctx, sender)
	if err != nil {
		return err
	}
	if routed > 0 {
		before = min(before, cmp.Or(last.Base, routed))
	}
	label, retried, err := l.LastBundle(ctx, shardlog.Retry)
	if err != nil {
		return err
	}
	// Retries are rare, so the last one's label is copied to the end of the log.
	if retried > 0 && retried < before {
		bundle, err := shardlog.AppendBundle(nil, label, nil)
		if err == nil {
			_, err = l.AppendBundle(ctx, shardlog.Retry, retried, bundle)
		}
		if err != nil {
			before = retried // the next trim tries again, with the room that this one makes
		}
	}
	// Sequence 0 would mean everything.
	return l.stream.Purge(ctx, jetstream.WithPurgeSequence(max(before, 1)))
}

package output

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Outbox is a forwarder's side of a join: the output stream's messages of one lane, which its methods
// call rows, and the forwarder's progress through them.
type Outbox struct {
	output *Stream
	join   *catalog.Join
	stream natsx.Stream
	lane   forwarding.Lane
	// rows match the lane's messages. followed match the marks too, except for dead letters.
	rows, followed []string
}

// Outbox returns the outbox of a lane.
func (s *Stream) Outbox(lane forwarding.Lane) *Outbox {
	o, name := &Outbox{output: s, join: s.join, stream: s.stream, lane: lane}, s.join.Spec.Name
	switch {
	case lane.Route == forwarding.Letters:
		o.rows, o.followed = []string{names.DeadLetters(name)}, []string{names.DeadLetters(name)}
	case lane.IsOnly():
		o.rows, o.followed = []string{names.Rows(name)}, []string{names.RowsAndMarks(name)}
	default:
		for _, shard := range lane.Shards(s.join.Topology().Count()) {
			o.rows, o.followed = append(o.rows, names.Out(name, shard)), append(o.followed, names.RowsAndMarksIn(name, shard))
		}
	}
	return o
}

// Progress returns the stored progress and its revision, or ErrNotFound. The revision
// is also returned with progress that cannot be decoded. It is zero for a lane's share of the progress of version 2.
func (o *Outbox) Progress(ctx context.Context) (*forwarding.Progress, uint64, error) {
	e, err := o.join.Bucket.Key(ctx, o.lane.Key())
	if errors.Is(err, natsx.ErrNotFound) && o.lane.Route == forwarding.Rows {
		p, err := o.shareOfV2(ctx)
		return p, 0, err
	} else if err != nil {
		return nil, 0, err
	}
	p, err := forwarding.Decode(e.Data, o.join.Topology().Count())
	return p, e.Seq, err
}

// Commit stores progress if it is still at a revision, and returns the next.
// Otherwise it returns ErrConflict.
//
// It returns [names.ErrGrown] if the join has more shards than this outbox follows, since the progress may then have
// passed their rows unseen.
func (o *Outbox) Commit(ctx context.Context, p *forwarding.Progress, revision uint64) (uint64, error) {
	if err := o.join.CheckTopology(ctx); err != nil && !natsx.IsAbsent(err) {
		return 0, err
	}
	data, err := p.Encode()
	if err != nil {
		return 0, err
	}
	return o.join.Bucket.AdvanceKey(ctx, o.lane.Key(), revision, data)
}

// Created returns when the join was created or, if its settings do not say, when its output stream was.
func (o *Outbox) Created(ctx context.Context) (time.Time, error) {
	switch settings, err := o.join.Bucket.Settings(ctx); {
	case err == nil && !settings.Created.IsZero():
		return settings.Created, nil
	case err != nil && !natsx.IsAbsent(err):
		return time.Time{}, err
	}
	info, err := o.stream.Info(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return info.Created, nil
}

// Mark is [Stream.Mark].
func (o *Outbox) Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error) {
	return o.output.Mark(ctx, shard)
}

// End is [Stream.End].
func (o *Outbox) End(ctx context.Context) (uint64, error) { return o.output.End(ctx) }

// NextRow returns the first message with rows at or after a sequence, or ErrNotFound.
func (o *Outbox) NextRow(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return o.stream.NextOfAny(ctx, o.rows, seq)
}

// Since returns the first message of those that Follow yields that was stored at or after a time. It returns
// ErrNotFound if there is none before the sequence end.
func (o *Outbox) Since(ctx context.Context, t time.Time, end uint64) (shardlog.Entry, error) {
	e, err := o.stream.Since(ctx, t)
	if err == nil && e.Seq < end {
		e, err = o.stream.NextOfAny(ctx, o.followed, e.Seq)
	}
	if err == nil && e.Seq >= end {
		return shardlog.Entry{}, natsx.ErrNotFound
	}
	return e, err
}

// Follow yields the rows and marks, or else the dead letters, from a sequence on, until ctx ends.
func (o *Outbox) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return o.stream.ScanAny(ctx, o.followed, from, natsx.Forever)
}

// Held counts the messages with rows that the output stream holds.
func (o *Outbox) Held(ctx context.Context) (messages uint64, _ error) {
	info, err := o.stream.Info(ctx, jetstream.WithSubjectFilter(o.lane.Filter(o.join.Spec.Name)))
	if err != nil {
		return 0, err
	}
	for subject, n := range info.State.Subjects {
		if shard, _ := names.ReadOutput(o.join.Spec.Name, subject); o.lane.Has(shard) {
			messages += n
		}
	}
	return messages, nil
}

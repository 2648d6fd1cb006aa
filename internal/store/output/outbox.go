package output

import (
	"context"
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

// Outbox is the forwarder's side of a join: the rows and marks of the output stream,
// and its progress through them.
type Outbox struct {
	output *Stream
	join   *catalog.Join
	stream natsx.Stream
	filter string
}

// Outbox returns the join's outbox.
func (s *Stream) Outbox() *Outbox {
	return &Outbox{s, s.join, s.stream, names.RowsAndMarks(s.join.Spec.Name)}
}

// Progress returns the stored progress and its revision, or ErrNotFound. The revision
// is also returned with progress that cannot be decoded.
func (o *Outbox) Progress(ctx context.Context) (*forwarding.Progress, uint64, error) {
	e, err := o.join.Bucket.Key(ctx, names.ForwarderKey)
	if err != nil {
		return nil, 0, err
	}
	p, err := forwarding.Decode(e.Data, o.join.Topology().Count())
	return p, e.Seq, err
}

// Commit stores progress if it is still at a revision, and returns the next.
// Otherwise it returns ErrConflict.
func (o *Outbox) Commit(ctx context.Context, p *forwarding.Progress, revision uint64) (uint64, error) {
	data, err := p.Encode()
	if err != nil {
		return 0, err
	}
	return o.join.Bucket.AdvanceKey(ctx, names.ForwarderKey, revision, data)
}

// Created returns when the join was created, or zero if its settings do not say.
func (o *Outbox) Created(ctx context.Context) (time.Time, error) {
	settings, err := o.join.Bucket.Settings(ctx)
	if natsx.IsAbsent(err) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	return settings.Created, nil
}

// Mark is [Stream.Mark].
func (o *Outbox) Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error) {
	return o.output.Mark(ctx, shard)
}

// End is [Stream.End].
func (o *Outbox) End(ctx context.Context) (uint64, error) { return o.output.End(ctx) }

// NextRow returns the first message with rows at or after a sequence, or ErrNotFound.
func (o *Outbox) NextRow(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return o.stream.Next(ctx, names.Rows(o.join.Spec.Name), seq)
}

// Since returns the first row or mark that was stored at or after a time, or ErrNotFound.
func (o *Outbox) Since(ctx context.Context, t time.Time) (shardlog.Entry, error) {
	e, err := o.stream.Since(ctx, t)
	if err != nil || !names.IsDead(o.join.Spec.Name, e.Subject) {
		return e, err
	}
	return o.stream.Next(ctx, o.filter, e.Seq)
}

// Follow yields the rows and marks from a sequence on, until ctx ends.
func (o *Outbox) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return o.join.NATS.Scan(ctx, natsx.Span{Stream: o.stream.Name(), Filter: o.filter, From: from, To: natsx.Forever})
}

// Held counts the messages with rows that the output stream holds.
func (o *Outbox) Held(ctx context.Context) (messages uint64, _ error) {
	info, err := o.stream.Info(ctx, jetstream.WithSubjectFilter(names.Rows(o.join.Spec.Name)))
	if err != nil {
		return 0, err
	}
	for _, n := range info.State.Subjects {
		messages += n
	}
	return messages, nil
}

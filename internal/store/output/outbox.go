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

// Outbox is a forwarder's side of a join: the output stream's messages of one route, which its methods
// call rows, and the forwarder's progress through them.
type Outbox struct {
	output *Stream
	join   *catalog.Join
	stream natsx.Stream
	route  forwarding.Route
	// rows matches the route's messages. followed matches the marks too, if one filter can.
	rows, followed string
}

// Outbox returns the outbox of the join's rows.
func (s *Stream) Outbox() *Outbox { return s.OutboxOf(forwarding.Rows) }

// OutboxOf returns the outbox of a route.
func (s *Stream) OutboxOf(route forwarding.Route) *Outbox {
	rows := route.Filter(s.join.Spec.Name)
	o := &Outbox{s, s.join, s.stream, route, rows, rows}
	if route == forwarding.Rows {
		o.followed = names.RowsAndMarks(s.join.Spec.Name)
	}
	return o
}

// Progress returns the stored progress and its revision, or ErrNotFound. The revision
// is also returned with progress that cannot be decoded.
func (o *Outbox) Progress(ctx context.Context) (*forwarding.Progress, uint64, error) {
	e, err := o.join.Bucket.Key(ctx, o.route.Job())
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
	return o.join.Bucket.AdvanceKey(ctx, o.route.Job(), revision, data)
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
	return o.stream.Next(ctx, o.rows, seq)
}

// Since returns the first message of those that Follow yields that was stored at or after a time, or ErrNotFound.
func (o *Outbox) Since(ctx context.Context, t time.Time) (shardlog.Entry, error) {
	e, err := o.stream.Since(ctx, t)
	if err != nil || names.IsDead(o.join.Spec.Name, e.Subject) == (o.route == forwarding.Letters) {
		return e, err
	}
	return o.stream.Next(ctx, o.followed, e.Seq)
}

// Follow yields the rows and marks, or else the dead letters, from a sequence on, until ctx ends.
func (o *Outbox) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return o.join.NATS.Scan(ctx, natsx.Span{Stream: o.stream.Name(), Filter: o.followed, From: from, To: natsx.Forever})
}

// Held counts the messages with rows that the output stream holds.
func (o *Outbox) Held(ctx context.Context) (messages uint64, _ error) {
	info, err := o.stream.Info(ctx, jetstream.WithSubjectFilter(o.rows))
	if err != nil {
		return 0, err
	}
	for _, n := range info.State.Subjects {
		messages += n
	}
	return messages, nil
}

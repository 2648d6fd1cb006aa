package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is a parent's part in a growth. Package growth describes the whole.

// childPatience is how long a parent leaves it to a child's owner to take the child's share.
const childPatience = 10 * time.Second

// errStopping ends a wait for another shard, when the shard is to be handed over.
var errStopping = errors.New("the shard is being handed over")

// shards returns the number of shards that the shard has its share of. Until the shard
// is divided, that is less than the join's.
func (o *owner) shards() int { return o.player.Operator.Spec().Shards }

// growth returns the growth that the shard is yet to be divided by, if there is one.
func (o *owner) growth() (_ names.Growth, undivided bool) {
	g, _ := o.Topology.Unfinished()
	return g, o.shards() < g.To
}

// prepareDivision gives the shard's children the cursors of worker retry. Without a router, that
// also puts the barrier in the log. It does nothing if it has succeeded before, or no growth is under way.
func (o *owner) prepareDivision(ctx context.Context) error {
	g, undivided := o.growth()
	if !undivided || o.prepared {
		return nil
	}
	var writers []*shardlog.BundleWriter
	for _, n := range append([]int{o.Number}, g.Children(o.Number)...) {
		w, err := shardlog.OpenBundleWriter(ctx, o.Sibling(n), shardlog.Retry, o.MaxMessage, 0)
		if err == nil {
			err = w.HashBy(o.Topology)
		}
		if err != nil {
			return err
		}
		writers = append(writers, w)
	}
	err := shardlog.Divide(ctx, writers[0], writers[1:])
	o.prepared = err == nil
	return err
}

// tryToPrepareDivision leaves a failure to the next check of the log, since the shard can go on meanwhile.
func (o *owner) tryToPrepareDivision(ctx context.Context) error {
	err := o.prepareDivision(ctx)
	if err != nil {
		o.Logger.Warn("cannot begin to divide the shard, and will try again", "error", err)
	}
	if errors.Is(err, natsx.ErrFull) {
		return o.makeRoom(ctx)
	}
	return nil
}

// divideBefore divides the shard if an entry is the barrier of a growth.
func (o *owner) divideBefore(ctx context.Context, e *shardlog.Entry) error {
	g, undivided := o.growth()
	if !undivided || !shardlog.IsBarrier(e, o.Spec, o.shards()) {
		return nil
	}
	if err := o.prepareDivision(ctx); errors.Is(err, natsx.ErrFull) {
		return errors.Join(err, o.makeRoom(ctx))
	} else if err != nil {
		return err
	}
	began := time.Now()
	if err := o.flush(ctx); err != nil {
		return err
	}
	o.mark.Dividing = g.To
	o.pipeline.submit(part{}, o.markNow())
	if err := o.pipeline.drain(ctx); err != nil {
		return err
	}
	for _, child := range g.Children(o.Number) {
		if err := o.awaitChild(ctx, child, began); err != nil {
			return err
		}
	}
	if err := o.keepOwnShare(ctx, g.To); err != nil {
		return err
	}
	o.Logger.Info("shard divided", "shards", g.To, "took", time.Since(began).Round(time.Millisecond).String())
	return nil
}

// awaitChild returns once a child has its first mark.
func (o *owner) awaitChild(ctx context.Context, child int, since time.Time) error {
	for {
		_, seq, err := o.Sibling(child).Mark(ctx)
		switch {
		case seq > 0:
			return nil
		case errors.Is(err, natsx.ErrNotFound) && time.Since(since) > childPatience:
			_, err = o.inherit(ctx, child)
		case errors.Is(err, natsx.ErrNotFound), natsx.IsTransient(err):
			err = o.pause(ctx, since)
		}
		if err != nil {
			return err
		}
	}
}

// keepOwnShare drops the children's keys. That takes effect only when a snapshot without them is committed.
func (o *owner) keepOwnShare(ctx context.Context, shards int) error {
	op := o.player.Operator
	waiting, err := op.KeepShare(o.Number, shards)
	if err != nil {
		return err
	}
	o.mark.Division, o.mark.File = mark.Division{Shards: shards}, spec.Fingerprint(op.Spec())
	o.mark.Counts.KeepWaiting(waiting)
	taken, err := o.snapshotter.put(ctx, o.markNow(), o.player)
	if err != nil {
		return fmt.Errorf("dividing the shard: %w", err)
	}
	if err := o.commitSnapshot(ctx, taken); err != nil {
		return err
	}
	o.acks.retrack(op)
	o.pipeline.answerLater(o.acks.take())
	o.passer = o.newPasser()
	return nil
}

// pause waits before another look at what another shard is doing. The pauses grow as the wait goes on.
func (o *owner) pause(ctx context.Context, since time.Time) error {
	select {
	case <-time.After(min(5*time.Millisecond+time.Since(since)/8, time.Second)):
		return nil
	case <-o.stop:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// announceShards puts the number of shards on a part's first message of rows, if no earlier row of
// this owner has had that number.
func (o *owner) announceShards(p part) {
	if o.announced == o.mark.Shards {
		return
	}
	for _, msg := range p.messages {
		if msg.Subject == o.builder.rowSubject {
			o.announced = o.mark.Shards
			msg.Header.Set(row.ShardsHeader, fmt.Sprint(o.announced))
			return
		}
	}
}

// messageRoom is how large a message may be before announceShards has added to it.
func (c *Config) messageRoom() int {
	if c.Topology.HasGrown() {
		return c.MaxMessage - row.ShardsRoom
	}
	return c.MaxMessage
}

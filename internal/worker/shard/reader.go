package shard

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	patrolPeriod = 2 * time.Second
	// A consumer is set back at most this far for the sake of acks and naks.
	reachMessages, reachBytes = 20_000, 16 << 20
)

// reader is the owner's hold on the durable consumer. Deliveries are only a
// fast way to read the log: any may be lost, repeated or go to a stale owner.
type reader struct {
	deliveries  <-chan store.Delivery
	stopPulling func()

	heard   bool // a delivery has come since the last patrol
	overdue bool // the last patrol found entries that had not been delivered
	audited bool // the consumer's un-acked count has been checked since the last delivery
}

// follow has the consumer deliver from the oldest un-acked message in reach.
func (o *owner) follow(ctx context.Context, log store.Bounds) (err error) {
	reach := uint64(reachMessages)
	if log.Bytes > reachBytes {
		reach = min(reach, (log.Last+1-log.First)*reachBytes/log.Bytes)
	}
	next := o.at.Seq + 1
	from := o.restart(max(log.First, next-min(next, reach)), next)
	o.heard, o.overdue = false, false
	o.deliveries, o.stopPulling, err = o.Storage.Follow(ctx, from)
	return err
}

func (o *owner) unfollow() {
	if o.stopPulling != nil {
		o.stopPulling()
	}
	o.deliveries, o.stopPulling = nil, nil
}

// receiveAll takes d and a bounded run of the deliveries that are ready after it.
func (o *owner) receiveAll(ctx context.Context, d store.Delivery) error {
	o.heard, o.audited = true, false
	for range 500 {
		if err := o.receive(ctx, &d); err != nil {
			return err
		}
		select {
		case d = <-o.deliveries:
		default:
			return nil
		}
	}
	return o.receive(ctx, &d)
}

func (o *owner) receive(ctx context.Context, d *store.Delivery) error {
	switch {
	case d.Seq > o.at.Seq+1:
		return o.recover(ctx)
	case d.Seq <= o.at.Seq && d.Stamp.After(o.at.Stamp):
		return cutShort(o.at.Seq)
	case d.Seq <= o.at.Seq:
		o.redelivered(d)
		return nil
	}

	o.open(d)
	label, err := o.play(&d.Entry)
	if err != nil {
		return err
	}
	o.close()
	if label.Cursors != nil && o.live {
		o.mark.Routed = label.Cursors
	}
	return o.afterEntry(ctx, &d.Entry)
}

func (o *owner) onRecord(rec *record.Record) {
	o.current.waiting++
	if o.live {
		o.mark.Counts.Source(o.Spec.SourceIndex(rec.Source)).In++
	}
}

// recover deals with a next entry that has not been delivered. Either it is no
// longer in the log, or the consumer must be set back to it.
func (o *owner) recover(ctx context.Context) error {
	o.unfollow()
	if err := o.flush(ctx); err != nil {
		return err
	}
	err := o.rewind(ctx)
	if !store.IsTransient(err) {
		return err
	}
	// The state in memory is sound, and may be large: keep it for the next patrol.
	o.Logger.Warn("cannot read the log, and will try again", "error", err)
	return nil
}

func (o *owner) rewind(ctx context.Context) error {
	if err := o.checkOwnership(ctx); err != nil {
		return err // the consumer is another's to reset
	}
	log, err := o.Storage.Bounds(ctx)
	if err == nil {
		err = o.checkTail(ctx, o.at, log)
	}
	if err != nil {
		return err
	}
	next, err := o.Storage.Next(ctx, o.at.Seq+1)
	if errors.Is(err, store.ErrNotFound) {
		next, err = shardlog.Entry{Seq: log.Last + 1}, nil
	}
	if err == nil {
		err = o.skipTo(next.Seq-1, o.mark.Forgiven)
	}
	if err != nil {
		return err
	}
	return o.follow(ctx, log)
}

// patrol looks for what no delivery would reveal: a last message that went
// astray, a consumer that is gone, acks that were lost.
func (o *owner) patrol(ctx context.Context) error {
	log, err := o.Storage.Bounds(ctx)
	if store.IsTransient(err) {
		o.overdue = false
		return nil
	} else if err != nil {
		return err
	}
	o.setClock(log)

	quiet, suspected := !o.heard && len(o.deliveries) == 0, o.overdue
	o.heard, o.overdue = false, quiet && log.Last != o.at.Seq
	if o.deliveries == nil || suspected && o.overdue || quiet && o.acksLost(ctx) {
		return o.recover(ctx)
	}
	return o.trim(ctx, log)
}

func (o *owner) untilPatrol() time.Duration {
	if o.overdue || o.deliveries == nil {
		return patrolPeriod / 4
	}
	return patrolPeriod
}

func (o *owner) acksLost(ctx context.Context) bool {
	if o.audited || o.overdue || len(o.inFlight) > 0 {
		return false
	}
	unacked, err := o.Storage.Unacked(ctx)
	o.audited = !store.IsTransient(err)
	return o.audited && (err != nil || unacked > len(o.unacked))
}

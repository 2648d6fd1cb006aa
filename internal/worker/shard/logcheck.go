package shard

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// This file keeps entries coming: it finds lost deliveries, and appends ticks to a quiet log.

// checkLog runs periodically, and looks for what no delivery would reveal: a last message that was
// never delivered, a consumer that is gone, or acks that were lost. It also trims the log.
func (o *owner) checkLog(ctx context.Context) error {
	if o.idle() && time.Now().Before(natsx.NextPoll(o.ticker.localTime, natsx.IdleTime)) {
		return nil
	}
	log, err := o.Storage.Bounds(ctx)
	if natsx.IsTransient(err) {
		o.reader.overdue = false
		return nil
	} else if err != nil {
		return err
	}
	o.ticker.setClock(log)
	o.Setback.reach(o.player.At.Seq, log.Last)
	stalled, quiet := o.reader.stalled(log.Last != o.player.At.Seq)
	if stalled || quiet && o.pipeline.idle() && o.reader.acksLost(ctx, len(o.acks.unacked)) {
		return o.findNextEntry(ctx)
	}
	if err := o.trySwitchSettings(ctx); err != nil {
		return err
	}
	if err := o.tryToPrepareDivision(ctx); err != nil {
		return err
	}
	if err := o.endHold(ctx); err != nil {
		return err
	}
	if o.lacksRoomForTick(log) {
		return o.makeRoom(ctx)
	}
	return o.trim(ctx, log)
}

// idle reports whether the log need be checked only once in [natsx.IdleTime]: the owner expects no entry
// within that time, and has put nothing off until a later check.
func (o *owner) idle() bool {
	if due, waiting := o.player.Operator.NextTick(); waiting && o.ticker.until(due) < natsx.IdleTime {
		return false
	}
	_, undivided := o.growth()
	return o.reader.idle() && o.ticker.lastTick <= o.player.At.Seq && o.hasOwnSettings && !undivided && o.passer == nil
}

// follow resets the consumer to deliver from the oldest un-acked message, or from the next entry if there is
// none. Un-acked messages that are further back than reach allows are given up.
func (o *owner) follow(ctx context.Context, log natsx.Bounds) error {
	next := o.player.At.Seq + 1
	from, early := o.acks.restart(reach(log, next), next)
	o.mark.Counts.AckedEarly += early
	return o.reader.follow(ctx, from)
}

// findNextEntry is called when the log's next entry has not been delivered. It checks whether the entry is
// still in the log, and resets the consumer to deliver it again.
func (o *owner) findNextEntry(ctx context.Context) error {
	o.reader.unfollow()
	if err := o.flush(ctx); err != nil {
		return err
	}
	err := o.resetConsumer(ctx)
	if !natsx.IsTransient(err) {
		return err
	}
	// The state in memory is sound, and may be large: keep it for the next check.
	o.Logger.Warn("cannot read the log, and will try again", "error", err)
	return nil
}

func (o *owner) resetConsumer(ctx context.Context) error {
	if err := o.checkOwnership(ctx); err != nil {
		return err // only the current owner may reset the consumer
	}
	log, err := o.Storage.Bounds(ctx)
	if err == nil {
		err = o.stored().CheckTail(ctx, o.player.At, log)
	}
	if err != nil {
		return err
	}
	next, err := o.Storage.Next(ctx, o.player.At.Seq+1)
	if errors.Is(err, natsx.ErrNotFound) {
		next, err = shardlog.Entry{Seq: log.Last + 1}, nil
	}
	if err == nil {
		err = o.player.SkipTo(next.Seq - 1)
	}
	if err != nil {
		return err
	}
	return o.follow(ctx, log)
}

// untilTick returns how long it is until the log needs a tick, if it will.
func (o *owner) untilTick() (wait time.Duration, needed bool) {
	if o.Spec.Routed() || !o.player.Live() {
		return 0, false
	}
	due, needed := o.player.Operator.NextTick()
	return o.ticker.until(due), needed && o.ticker.lastTick <= o.player.At.Seq
}

func (o *owner) tick(ctx context.Context) error {
	if wait, needed := o.untilTick(); !needed || wait > 0 {
		return nil
	}
	return o.appendTick(ctx)
}

func (o *owner) appendTick(ctx context.Context) error {
	err := o.ticker.tick(ctx)
	if err != nil {
		o.Logger.Warn("cannot append a tick, so timeouts are delayed", "error", err)
	}
	if errors.Is(err, natsx.ErrFull) {
		return o.makeRoom(ctx)
	}
	return nil
}

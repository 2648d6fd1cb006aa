package shard

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// tickDelay leaves a deadline to the next record first: in a flowing log,
	// that brings the time for free.
	tickDelay = 10 * time.Millisecond
	// tickPause is the least time between ticks, and tickRetry after a failed one.
	tickPause, tickRetry = 25 * time.Millisecond, 500 * time.Millisecond
)

// ticker brings the time into a log that is quiet while a deadline is due. It
// goes by the server's clock, so the worker's may be wrong.
type ticker struct {
	serverTime time.Time // no later than the server's clock was at localTime
	localTime  time.Time
	lastTick   uint64 // its sequence: no other is sent until it has been read
	notBefore  time.Time
}

func (t *ticker) setClock(log store.Bounds) { t.serverTime, t.localTime = log.Now, time.Now() }

func (o *owner) untilTick() (wait time.Duration, needed bool) {
	if o.player.Driven || !o.live || o.lastTick > o.at.Seq {
		return 0, false
	}
	due, needed := o.core.NextTick()
	return max(due.Sub(o.serverTime)-time.Since(o.localTime)+tickDelay, time.Until(o.notBefore)), needed
}

func (o *owner) tick(ctx context.Context) error {
	if wait, needed := o.untilTick(); !needed || wait > 0 {
		return nil
	}
	seq, err := o.Storage.Tick(ctx)
	if err == nil {
		o.lastTick, o.notBefore = seq, time.Now().Add(tickPause)
		return nil
	}
	o.Logger.Warn("cannot append a tick, so timeouts are delayed", "error", err)
	o.notBefore = time.Now().Add(tickRetry)
	if errors.Is(err, store.ErrFull) {
		return o.makeRoom(ctx)
	}
	return nil
}

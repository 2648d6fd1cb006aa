package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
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
	storage    Storage
	serverTime time.Time // no later than the server's clock was at localTime
	localTime  time.Time
	lastTick   uint64 // its sequence: no other is sent until it has been read
	notBefore  time.Time
}

func (t *ticker) setClock(log natsx.Bounds) { t.serverTime, t.localTime = log.Now, time.Now() }

func (t *ticker) now() time.Time { return t.serverTime.Add(time.Since(t.localTime)) }

// until returns how long to wait with the tick for a time on the server's clock.
func (t *ticker) until(due time.Time) time.Duration {
	return max(due.Sub(t.serverTime)-time.Since(t.localTime)+tickDelay, time.Until(t.notBefore))
}

func (t *ticker) tick(ctx context.Context) error {
	seq, err := t.storage.Tick(ctx)
	if err != nil {
		t.notBefore = time.Now().Add(tickRetry)
		return err
	}
	t.lastTick, t.notBefore = seq, time.Now().Add(tickPause)
	return nil
}

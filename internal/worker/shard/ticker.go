package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

const (
	// tickDelay is how long after a deadline the owner waits before it appends a tick. In a busy log a record
	// arrives within that time and advances the clock, so no tick is needed.
	tickDelay = 10 * time.Millisecond
	// tickPause is the least time between ticks, and tickRetry after a failed one.
	tickPause, tickRetry = 25 * time.Millisecond, 500 * time.Millisecond
)

// ticker appends a tick, an empty entry that only advances the time, when a deadline is due and the log is
// quiet. It goes by the server's clock, so a wrong clock on the worker does no harm.
type ticker struct {
	storage    Storage
	serverTime time.Time // no later than the server's clock was at localTime
	localTime  time.Time
	lastTick   uint64 // its sequence: no other is sent until it has been read
	notBefore  time.Time
}

func (t *ticker) setClock(log natsx.Bounds) { t.serverTime, t.localTime = log.Now, time.Now() }

func (t *ticker) now() time.Time { return t.serverTime.Add(time.Since(t.localTime)) }

// until returns how long to wait before appending the tick for a deadline. due is by the server's clock.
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

package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// A downstream join, which reads this join's rows, advances its time no further than the Progress in each
// shard's mark. Every log entry moves Progress. While a downstream join exists, the owner also moves Progress
// whenever it finds that the log has no new entry. A join with a router does not need that, because the router
// keeps sending the time.

// progressPeriod is how often a quiet shard commits its progress, and so how long it may keep a downstream
// join waiting.
const progressPeriod = 250 * time.Millisecond

// frontierPeriod is how far a quiet shard's frontier may trail its clock. The frontier is the earliest event
// time that a future row of the shard may have.
const frontierPeriod = time.Second

// progress is how far the owner knows a quiet log to be complete.
type progress struct {
	wanted bool
	asked  bool      // whether another join reads the rows
	quiet  time.Time // no entry that is yet to be played was stored before it
}

// scheduleProgress starts the ticker for reportProgress if another join reads this join's rows and this join
// has no router. Otherwise it stops the ticker, though not at its first call: the joins of a chain often start
// together, so reportProgress asks again until the second.
func (o *owner) scheduleProgress(ctx context.Context, reports *time.Ticker) {
	wanted := !o.Spec.Routed() && o.Storage.IsRead(ctx)
	if wanted && !o.progress.wanted || !o.progress.asked && !o.Spec.Routed() {
		reports.Reset(natsx.IdlePeriod(progressPeriod, o.Spec.Shards))
	} else if !wanted {
		reports.Stop()
	}
	o.progress.wanted, o.progress.asked = wanted, true
}

// reportProgress commits a mark that only says that time has passed, if nothing else has happened.
func (o *owner) reportProgress(ctx context.Context) error {
	if !o.player.Live() || !o.pipeline.idle() || o.player.At != o.pipeline.sealed || !o.progress.wanted && !o.Storage.IsRead(ctx) {
		return nil
	}
	log, err := o.Storage.Bounds(ctx)
	if err != nil || log.Last != o.player.At.Seq {
		return nil //nolint:nilerr // checkLog deals with both cases
	}
	if o.frontierNeedsTick(log.Now) || o.player.At.Passed.Holds() { // a child's time is complete only as far as its parent's
		return o.appendTick(ctx)
	}
	o.progress.quiet = log.Now.Add(-natsx.InFlight).UTC()
	if due, waiting := o.player.Operator.NextTick(); waiting && due.Before(o.progress.quiet) {
		o.progress.quiet = due.UTC()
	}
	o.pipeline.submit(part{}, o.markNow())
	return nil
}

// frontierNeedsTick reports whether the owner must append a tick so that downstream joins can advance. They
// wait for the shard's frontier, the earliest event time that a future row may have. While all sources are
// silent, the shard's clock runs on with each tick, and the frontier follows the clock up to the first waiting
// record. If that record is dated far ahead, so is its deadline, and no ordinary tick would come until then.
func (o *owner) frontierNeedsTick(now time.Time) bool {
	stats := o.player.Operator.Stats()
	runsOn := stats.Slowest.Until.IsZero() && !stats.Clock.IsZero()
	return runsOn && stats.Held+stats.Windows.Open > 0 && stats.Frontier.Earliest >= stats.Clock.UnixNano() &&
		now.Sub(stats.LogTime) >= frontierPeriod && o.ticker.until(stats.LogTime) <= 0
}

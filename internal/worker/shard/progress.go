package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// A join that reads this one goes no further than the progress in each shard's mark.
// Every entry moves the progress. While such a reader exists, the owner also moves the progress
// whenever it finds that the log has no new entry. A routed shard need not: its router keeps
// sending the time.

// progressPeriod is how long a quiet shard keeps its readers waiting.
const progressPeriod = 250 * time.Millisecond

// frontierPeriod is how far a quiet shard's frontier may trail its clock.
const frontierPeriod = time.Second

// progress is how far the owner knows a quiet log to be complete.
type progress struct {
	wanted bool
	quiet  time.Time // no entry that is yet to be played was stored before it
}

// scheduleProgress starts or stops the reports, by whether another join reads this one.
func (o *owner) scheduleProgress(ctx context.Context, reports *time.Ticker) {
	wanted := !o.Spec.Routed() && o.Storage.IsRead(ctx)
	if wanted && !o.progress.wanted {
		reports.Reset(natsx.IdlePeriod(progressPeriod, o.Spec.Shards))
	} else if !wanted {
		reports.Stop()
	}
	o.progress.wanted = wanted
}

// reportProgress commits a mark that only says that time has passed, if nothing else has happened.
func (o *owner) reportProgress(ctx context.Context) error {
	if !o.player.Live() || !o.pipeline.idle() || o.player.At != o.pipeline.sealed {
		return nil
	}
	log, err := o.Storage.Bounds(ctx)
	if err != nil || log.Last != o.player.At.Seq {
		return nil //nolint:nilerr // checkLog deals with both cases
	}
	if o.frontierNeedsTick(log.Now) {
		return o.appendTick(ctx)
	}
	o.progress.quiet = log.Now.Add(-natsx.InFlight).UTC()
	if due, waiting := o.player.Operator.NextTick(); waiting && due.Before(o.progress.quiet) {
		o.progress.quiet = due.UTC()
	}
	o.pipeline.submit(part{}, o.markNow())
	return nil
}

// frontierNeedsTick reports whether readers wait for a clock that only a tick would move. While all
// sources are silent the clock runs on, and the frontier follows it up to the first waiting record.
// If that record is dated far ahead, so is the next deadline and its tick.
func (o *owner) frontierNeedsTick(now time.Time) bool {
	stats := o.player.Operator.Stats()
	runsOn := stats.Slowest.Source == "" && !stats.Clock.IsZero()
	return runsOn && stats.Held > 0 && stats.Frontier.Earliest >= stats.Clock.UnixNano() &&
		now.Sub(stats.LogTime) >= frontierPeriod && o.ticker.until(stats.LogTime) <= 0
}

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
func (o *owner) reportProgress(ctx context.Context) {
	if !o.player.Live() || !o.pipeline.idle() || o.player.At != o.pipeline.sealed {
		return
	}
	log, err := o.Storage.Bounds(ctx)
	if err != nil || log.Last != o.player.At.Seq {
		return // checkLog deals with both cases
	}
	o.progress.quiet = log.Now.Add(-natsx.InFlight).UTC()
	if due, waiting := o.player.Operator.NextTick(); waiting && due.Before(o.progress.quiet) {
		o.progress.quiet = due.UTC()
	}
	o.pipeline.submit(part{}, o.markNow())
}

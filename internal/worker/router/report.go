package router

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// reports is when every shard is sent the time for the sake of a join that reads this
// one. That goes no further than the slowest shard's mark.
type reports struct {
	at      time.Time // when the last were sent
	told    time.Time // the time that they gave
	decided time.Time // a log time that no row made so far is after
}

// untilReport returns how long it is until the next are to be sent, if any will be.
// They come soon while a row may be waiting for them.
func (r *router) untilReport(now time.Time) (wait time.Duration, needed bool) {
	period := time.Second
	if !r.reports.told.After(r.reports.decided) {
		period = 2 * natsx.InFlight
	}
	return r.reports.at.Add(natsx.IdlePeriod(period, len(r.outlets))).Sub(now), r.marks.read.Load()
}

// reportsDue reports whether they are to be sent now, and takes it that they will be.
func (r *router) reportsDue(now, complete time.Time) bool {
	if wait, needed := r.untilReport(now); !needed || wait > 0 {
		return false
	}
	news := complete.After(r.reports.told)
	if r.reports.at = now; news {
		r.reports.told = complete
	}
	return news
}

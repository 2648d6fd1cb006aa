package router

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// progressSchedule decides when shards get progress, which is a bundle without records.
// There are four reasons to send progress, and none of them holds for an idle join that nobody reads:
//
//   - A shard needs the time.
//   - A join that reads this one needs the time, and every shard gets a report.
//   - The cursors have moved, and no bundle says so. One shard gets a note, for the status.
//   - Shards that get no records have fallen behind with their cursors. A sweep brings
//     them up, which bounds what the next router reads again, and lets streams be trimmed.
type progressSchedule struct {
	readers *reader.Set
	writers shardWriters
	isRead  func() bool // whether another join reads this one

	nextNote, nextSweep time.Time
	sent                time.Time // when a shard was last chosen
	noteTurn            int       // the shard that got the last note
	reports             reports
}

// notePeriod is the time between two notes (see [progressSchedule]). It is also the longest that the router
// waits before it probes its inputs again, until it has sent nothing for [natsx.IdleTime].
const notePeriod = 2 * time.Second

// progressPeriod is the least time between two bundles of progress for one shard,
// and so how late a timeout on a quiet shard may be.
func progressPeriod(join *spec.Spec) time.Duration {
	shortest := min(join.Timeout, cmp.Or(join.Window.Updates, join.Timeout))
	if spec.FormOf(join) == spec.FormView {
		shortest = join.Settle
	}
	for source := range join.Sources {
		if wait := join.Wait(source); wait > 0 {
			shortest = min(shortest, wait)
		}
	}
	return min(max(shortest/10, 50*time.Millisecond), 2*time.Second)
}

// recipients returns the shards that are to get a bundle now.
func (p *progressSchedule) recipients() (chosen shardWriters) {
	now, complete := time.Now(), p.readers.Complete()
	everyone := p.readers.TakeTellAll() || !now.Before(p.nextSweep)
	report := p.takeReports(now, complete)
	for _, w := range p.writers {
		if w.full() {
			continue
		}
		wait, needed := w.untilTick(now, complete)
		decides := !w.bundles.Empty() || needed && wait <= 0
		if decides {
			p.reports.decided = complete.Add(natsx.InFlight)
		}
		if decides || report || everyone && w.behind(p.readers.All) {
			chosen = append(chosen, w)
		}
	}
	if len(chosen) > 0 {
		p.sent = now
		return chosen
	} else if now.Before(p.nextNote) || !p.readers.HasNews() {
		return nil
	}
	p.nextNote = natsx.NextPoll(now, notePeriod)
	for range p.writers {
		p.noteTurn = (p.noteTurn + 1) % len(p.writers)
		if w := p.writers[p.noteTurn]; !w.full() && w.behind(p.readers.All) {
			p.sent = now
			return shardWriters{w}
		}
	}
	return nil
}

// untilProgress returns how long the router may sleep before a shard needs a bundle without records, provided
// that no message arrives and no mark changes.
func (p *progressSchedule) untilProgress() time.Duration {
	const least = 50 * time.Millisecond // for a time that is near, but stands still
	now, complete := time.Now(), p.readers.Complete()
	period := notePeriod
	if now.Sub(p.sent) >= natsx.IdleTime && !p.readers.NeedsProbes() {
		period = natsx.IdleTime
	}
	soonest := min(natsx.UntilPoll(period), p.nextSweep.Sub(now))
	if wait, needed := p.untilReport(now); needed {
		soonest = min(soonest, wait)
	}
	for _, w := range p.writers {
		if wait, needed := w.untilTick(now, complete); needed && !w.full() {
			soonest = min(soonest, max(wait, least))
		}
	}
	return soonest
}

// reports tracks the bundles that send the time to every shard for the sake of a downstream join, which reads
// this join's rows. The downstream join's time goes no further than the slowest shard's mark.
type reports struct {
	at      time.Time // when the last reports were sent
	told    time.Time // the time that they gave
	decided time.Time // a log time that no row made so far is after
}

// untilReport returns how long it is until every shard is next sent the time. needed is false if no other join
// reads this join. The period is shorter while a downstream join may be holding a row back until the time
// passes it.
func (p *progressSchedule) untilReport(now time.Time) (wait time.Duration, needed bool) {
	period := time.Second
	if !p.reports.told.After(p.reports.decided) {
		period = 2 * natsx.InFlight
	}
	return p.reports.at.Add(natsx.IdlePeriod(period, len(p.writers))).Sub(now), p.isRead()
}

// takeReports reports whether every shard is to get a report now, and if so notes the reports as sent.
func (p *progressSchedule) takeReports(now, complete time.Time) bool {
	if wait, needed := p.untilReport(now); !needed || wait > 0 {
		return false
	}
	news := complete.After(p.reports.told)
	if p.reports.at = now; news {
		p.reports.told = complete
	}
	return news
}

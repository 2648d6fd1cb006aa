package router

import (
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A bundle without records is progress. There are four reasons to send one, and
// none of them holds for an idle join that nobody reads:
//
//   - A shard needs the time.
//   - A join that reads this one does, and every shard gets a report.
//   - The cursors have moved, and no bundle says so. One shard gets a note, for the status.
//   - Shards that get no records have fallen behind with their cursors. A sweep brings
//     them up, which bounds what the next router reads again, and lets streams be trimmed.

// notePeriod is the least time between notes, and the longest between probes.
const notePeriod = 2 * time.Second

// progressPeriod is the least time between two bundles of progress for one shard,
// and so how late a timeout on a quiet shard may be.
func progressPeriod(join *spec.Spec) time.Duration {
	shortest := join.Timeout
	for source := range join.Sources {
		if wait := join.Wait(source); wait > 0 {
			shortest = min(shortest, wait)
		}
	}
	return min(max(shortest/10, 50*time.Millisecond), 2*time.Second)
}

// recipients returns the shards that are to get a bundle now.
func (r *router) recipients() (chosen []*outlet) {
	// After a loss or an undecodable body every shard is told, or the next router would count it again.
	now, complete := time.Now(), r.complete()
	everyone := !now.Before(r.nextSweep)
	for _, s := range r.readers {
		everyone, s.tellAll = everyone || s.tellAll, false
	}
	report := r.reportsDue(now, complete)
	for _, o := range r.outlets {
		if o.full() {
			continue
		}
		wait, needed := o.untilTick(now, complete)
		decides := !o.writer.Empty() || needed && wait <= 0
		if decides {
			r.reports.decided = complete.Add(natsx.InFlight)
		}
		if decides || report || everyone && o.behind(r.readers) {
			chosen = append(chosen, o)
		}
	}
	if len(chosen) > 0 || now.Before(r.nextNote) || !slices.ContainsFunc(r.readers, (*sourceReader).hasNews) {
		return chosen
	}
	r.nextNote = now.Add(notePeriod)
	for range r.outlets {
		r.noteTurn = (r.noteTurn + 1) % len(r.outlets)
		if o := r.outlets[r.noteTurn]; !o.full() && o.behind(r.readers) {
			return []*outlet{o}
		}
	}
	return nil
}

// hasNews reports whether the cursor says more than any stored bundle does.
func (s *sourceReader) hasNews() bool {
	return s.cursor.Seq > s.noted.Seq || s.cursor.Floor > s.noted.Floor || s.cursor.Row > s.noted.Row
}

// sweep, when it is time, has every shard sent the cursors, and trims behind them.
func (r *router) sweep(ctx context.Context) error {
	if time.Now().Before(r.nextSweep) {
		return nil
	}
	if err := r.send(ctx); err != nil {
		return err
	}
	r.nextSweep = time.Now().Add(min(max(r.Spec.Keep/4, time.Second), time.Minute))
	r.trim(ctx)
	r.reportRead(ctx)
	return nil
}

// untilProgress returns how long no progress will be needed, unless there is news.
func (r *router) untilProgress() time.Duration {
	const least = 50 * time.Millisecond // for a time that is near, but stands still
	now, complete := time.Now(), r.complete()
	soonest := min(notePeriod, r.nextSweep.Sub(now))
	if wait, needed := r.untilReport(now); needed {
		soonest = min(soonest, wait)
	}
	for _, o := range r.outlets {
		if wait, needed := o.untilTick(now, complete); needed && !o.full() {
			soonest = min(soonest, max(wait, least))
		}
	}
	return soonest
}

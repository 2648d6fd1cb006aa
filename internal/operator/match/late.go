package match

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// lateRecords decides about records that arrive behind the clock.
//
// Such a record cannot wait by the clock: its partner may be just as late, and arrive a moment
// after it. So the record is first put on hold, in log time. After the hold it waits by the clock
// like any other record, if any of its wait is left.
type lateRecords struct {
	*settings
	clock   *clock.Clock
	waiting *records.Waiting
	fates   *fates
	// tooLate is for [Join.TakeTooLate]. It decides nothing, and is in no snapshot.
	tooLate uint64
}

// holdIfLate puts a new record on hold if it has arrived behind the clock, and reports whether it has.
func (l *lateRecords) holdIfLate(r records.Ref, m partnerRule) bool {
	rec := l.waiting.Slot(r)
	if rec.Time >= l.clock.Now || !l.holdsLate() {
		return false
	}
	if rec.Flags |= records.Late; l.endOfWait(rec) < l.clock.Now {
		rec.Flags |= records.Overdue
	}
	if !rec.Is(records.Retried) && l.partnerHasExpired(r, m) {
		l.tooLate++
	}
	l.waiting.Hold(r, l.endOfHold(l.waits[rec.Source]))
	return true
}

// endOfHold returns the log time at which a hold ends that begins now, for a record with the given wait.
func (l *lateRecords) endOfHold(wait int64) int64 { return l.clock.Log + wait + int64(l.join.Idle) }

// partnerHasExpired reports whether a record that r would have matched is known to have expired.
func (l *lateRecords) partnerHasExpired(r records.Ref, m partnerRule) bool {
	rec := l.waiting.Slot(r)
	for source := range l.join.Sources {
		if source == int(rec.Source) {
			continue
		}
		if span, ok := m.partnerTimes(rec, source); ok && l.waiting.Expired.Has(l.waiting.Store.Key(r), source, span) {
			return true
		}
	}
	return false
}

// whyDead returns the reason why a record whose wait is over must become a late dead letter, or "" if the
// record is to be treated like one that came on time. missing are the sources that the record has no partner
// from. doubted are the sources for which a partner that has already expired would make the record's row
// wrong.
func (l *lateRecords) whyDead(r records.Ref, doubted, missing records.SourceSet, m partnerRule) string {
	switch rec, noRow := l.waiting.Slot(r), missing&l.required != 0; {
	case rec.Is(records.Overdue) && (noRow || missing == l.others(int(rec.Source))):
		return "no matching record arrived while it was held"
	case !noRow && rec.Is(records.Late) && l.partnerMayHaveExpired(r, doubted, missing, m):
		return "a row of it could lack a partner that had expired by then"
	}
	return ""
}

// partnerMayHaveExpired reports whether a partner of r from a doubted source may have expired. Unlike
// partnerHasExpired, it also says yes if the partner's time would fall in the span for which the shard has
// forgotten which records expired.
func (l *lateRecords) partnerMayHaveExpired(r records.Ref, doubted, missing records.SourceSet, m partnerRule) bool {
	rec, expired := l.waiting.Slot(r), l.waiting.Expired
	for source := range l.join.Sources {
		if !doubted.Has(source) {
			continue
		}
		span, _ := m.partnerTimes(rec, source)
		if expired.Forgotten().Overlaps(span) && !l.ignoresForgottenByV2(rec, source, missing) || expired.Has(l.waiting.Store.Key(r), source, span) {
			return true
		}
	}
	return false
}

// deadLetter releases a late record that is in no row.
func (l *lateRecords) deadLetter(r records.Ref, missing records.SourceSet, why string) {
	l.noteExpired(r)
	l.fates.deadLetter(r, record.Late, missing, "the record arrived late, and "+why)
}

// tracksExpired reports whether expired records must be remembered, because a row of this join
// can lack a partner and yet be made.
func (l *lateRecords) tracksExpired() bool {
	return l.holdsLate() && (l.rowsAtClose || l.required != l.sources)
}

// noteExpired notes that r will be no later record's partner.
func (l *lateRecords) noteExpired(r records.Ref) {
	if l.tracksExpired() {
		l.waiting.Expired.Add(l.waiting.Store.Key(r), l.waiting.Slot(r))
	}
}

// takeOver carries the state over when the join's settings change. If the old settings did not track expired
// records and the new settings do, any record of the past may have expired.
func (l *lateRecords) takeOver(from *lateRecords) {
	l.tooLate = from.tooLate
	if !from.tracksExpired() && l.tracksExpired() && l.clock.Now != clock.Never {
		l.waiting.Expired.Forgotten().Cover(clock.Never, l.clock.Now)
	}
}

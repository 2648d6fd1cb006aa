package match

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// picker is the matcher for match: all or collect where a source has pick. Of that source's records
// in an anchor's window, only the winner is a partner. The winner is known when the window closes,
// so every row is made then.
//
// A record is kept as long as it is the winner for a waiting anchor, or could win for an anchor that arrives
// on time. For an anchor that arrives late, the true winner may already have expired: see [betterPartners].
type picker struct {
	*windows
	rowsOf  anchorReporter
	whyLost []string // by source
}

// anchorReporter makes the rows of an anchor whose window has closed.
type anchorReporter interface {
	reportAnchor(a records.Ref, missing records.SourceSet)
}

func newAllPicker(p matcherParts) matcher {
	m := newAll(p).(*all)
	return &picker{&m.windows, m, lossDetails(p.join)}
}

func newCollectPicker(p matcherParts) matcher {
	m := newCollect(p).(*collect)
	return &picker{&m.windows, m, lossDetails(p.join)}
}

func (m *picker) arrive(r records.Ref) {
	rec := m.store.Slot(r)
	if m.replaces(rec) {
		m.waiting.LoadNeighbours(r)
	} else if rec.Source == anchor && rec.Time < m.clock.Now {
		m.loadWinners(r)
	}
	m.waiting.Index.Identify(r, m.trees)
	switch better := (betterPartners{windows: m.windows, onArrival: true}); {
	case m.deadLetterIfOverdue(r):
		return
	case !m.late.holdIfLate(r, better):
		m.waiting.Wait(r, m.endOfWait(rec))
	case rec.Is(records.Retried):
		m.waiting.Expired.NoteReturn(m.store.Key(r), int(rec.Source), rec.Time)
	case rec.Source == anchor && !m.late.partnerMayHaveExpired(r, m.picked, m.picked, better):
		// This is asked now, because by the end of the hold a busy shard has forgotten what expired.
		rec.Flags |= records.SureOfPicks
	}
	if m.replaces(rec) {
		tree := m.waiting.Index.Find(r, m.trees)[rec.Source]
		m.shortenWait(r, tree)
		if previous := m.store.Previous(tree, r); previous != records.None {
			m.shortenWait(previous, tree)
		}
	}
}

// replaces reports whether a record beats the earlier records of its source for every anchor from its own time on.
func (m *picker) replaces(rec *records.Slot) bool {
	return m.picked.Has(int(rec.Source)) && m.join.Sources[rec.Source].Pick != spec.PickFirst
}

// replacedAt returns the time of the record that replaces r, and false if none does within the wait of r.
func (m *picker) replacedAt(r, tree records.Ref) (int64, bool) {
	if rec := m.store.Slot(r); m.replaces(rec) {
		if next := m.store.Next(tree, r); next != records.None {
			t := m.store.Slot(next).Time
			return t, t <= m.endOfWait(rec)
		}
	}
	return 0, false
}

// shortenWait ends the wait of record r at the time of the next record of its source, if that record replaces
// r. If r is on hold because it came late, the hold is shortened in the same way.
func (m *picker) shortenWait(r, tree records.Ref) {
	rec := m.store.Slot(r)
	switch t, replaced := m.replacedAt(r, tree); {
	case !replaced:
	case rec.Is(records.OnHold):
		rec.Flags |= records.Lost // the next record may be gone when the hold ends
		if end := m.late.endOfHold(t - rec.Time); end < rec.Deadline {
			m.waiting.Hold(r, end)
		}
	case t < rec.Deadline:
		m.waiting.Wait(r, t)
	}
}

func (m *picker) firstDeadline(r records.Ref) int64 {
	rec := m.store.Slot(r)
	if m.replaces(rec) {
		m.waiting.LoadNeighbours(r)
	}
	if t, replaced := m.replacedAt(r, m.waiting.Index.Find(r, m.trees)[rec.Source]); replaced {
		return t
	}
	return m.endOfWait(rec)
}

func (m *picker) expire(r records.Ref) {
	switch rec := m.store.Slot(r); {
	case rec.Source == anchor:
		m.noteLosers(r)
	case m.picked.Has(int(rec.Source)):
		m.expireCandidate(r)
		return
	case m.stayForAnchor(r):
		return
	}
	if missing, rowDue := m.close(r); rowDue {
		m.rowsOf.reportAnchor(r, missing)
		m.waiting.Release(r)
	}
}

// noteLosers flags the records that lose in the window of anchor a. It stops at those that an earlier anchor has flagged.
func (m *picker) noteLosers(a records.Ref) {
	m.loadWinners(a)
	trees := m.waiting.Index.Find(a, m.trees)
	for source := 1; source < len(trees); source++ {
		if !m.picked.Has(source) {
			continue
		}
		winner := m.winner(m.store.Slot(a), source, trees[source])
		m.waiting.Descend(a, source, m.window(m.store.Slot(a), source), func(r records.Ref) bool {
			rec := m.store.Slot(r)
			if r == winner {
				return true
			}
			fresh := !rec.Is(records.Lost)
			rec.Flags |= records.Lost
			return fresh
		})
	}
}

// expireCandidate is expire for a record of a source with pick.
func (m *picker) expireCandidate(r records.Ref) {
	m.waiting.LoadNeighbours(r)
	rec := m.store.Slot(r)
	tree := m.waiting.Index.Find(r, m.trees)[rec.Source]
	wins := m.winningTimes(r, tree)
	m.waiting.LoadLatest(r, anchor, wins)
	m.loadPartners(r)
	trees := m.waiting.Index.Find(r, m.trees)
	if a := m.store.Latest(trees[anchor], wins); a != records.None {
		m.waiting.WaitLike(r, m.store.Slot(a))
		return
	}
	_, replaced := m.replacedAt(r, tree)
	switch {
	case rec.Is(records.Joined | records.AnchorFailed): // it has won
		m.close(r)
	case rec.Is(records.Late) && m.waiting.Expired.Has(m.store.Key(r), anchor, wins):
		m.late.deadLetter(r, records.Only(anchor), "a window in which it could have been picked had closed by then")
	case replaced || rec.Is(records.Lost) || m.latestAnchor(rec, trees) != records.None:
		m.late.noteExpired(r)
		o := m.out.begin(operator.Drop, 0)
		o.Detail = m.whyLost[rec.Source]
		o.include(r)
		m.out.send()
		m.waiting.Release(r)
	default:
		m.close(r)
	}
}

// lossDetails returns, by source, the Detail of the Drop of a record that has lost.
func lossDetails(join *spec.Spec) (details []string) {
	for _, source := range join.Sources {
		details = append(details, fmt.Sprintf("%s has pick: %s, and this record lost to another", source.Name, source.Pick))
	}
	return details
}

// loadWinners brings to memory the records that [windows.winner] looks at for anchor a.
func (w *windows) loadWinners(a records.Ref) {
	rec := w.store.Slot(a)
	for source := 1; w.picked != 0 && source < len(w.trees); source++ {
		switch window := w.window(rec, source); w.join.Sources[source].Pick {
		case spec.PickFirst:
			w.waiting.LoadFirst(a, source, window)
		case spec.PickLast:
			w.waiting.LoadLatest(a, source, window)
		case spec.PickNearest:
			w.waiting.LoadLatest(a, source, clock.Span{From: window.From, To: rec.Time})
			w.waiting.LoadFirst(a, source, clock.Span{From: rec.Time + 1, To: window.To})
		}
	}
}

// winner returns the record that a source's pick takes from the window of anchor a, or None.
func (w *windows) winner(a *records.Slot, source int, tree records.Ref) records.Ref {
	window := w.window(a, source)
	firstFrom := func(t int64) records.Ref {
		if r := w.store.FirstFrom(tree, t); r != records.None && w.store.Slot(r).Time <= window.To {
			return r
		}
		return records.None
	}
	switch w.join.Sources[source].Pick {
	case spec.PickFirst:
		return firstFrom(window.From)
	case spec.PickLast:
		return w.store.Latest(tree, window)
	}
	earlier, later := w.store.Latest(tree, clock.Span{From: window.From, To: a.Time}), firstFrom(a.Time+1)
	if later == records.None || earlier != records.None && a.Time-w.store.Slot(earlier).Time <= w.store.Slot(later).Time-a.Time {
		return earlier
	}
	return w.store.Latest(tree, clock.Around(w.store.Slot(later).Time, 0))
}

// winningTimes is the reverse of winner: it returns the times of the anchors for which r wins.
func (w *windows) winningTimes(r, tree records.Ref) clock.Span {
	rec := w.store.Slot(r)
	pick, wins := w.join.Sources[rec.Source].Pick, w.anchorTimes(rec)
	if pick == spec.PickFirst {
		if previous := w.store.Previous(tree, r); previous != records.None {
			wins.From = max(wins.From, w.anchorTimes(w.store.Slot(previous)).To+1)
		}
		return wins
	}
	if next := w.store.Next(tree, r); next != records.None {
		rival := w.store.Slot(next)
		losesFrom := w.anchorTimes(rival).From
		if pick == spec.PickNearest && rival.Time > rec.Time {
			losesFrom = max(losesFrom, midway(rec, rival)+1)
		}
		wins.To = min(wins.To, losesFrom-1)
	}
	if pick == spec.PickNearest {
		if earlier := w.store.Latest(tree, clock.Span{From: clock.Never, To: rec.Time - 1}); earlier != records.None {
			rival := w.store.Slot(earlier)
			wins.From = max(wins.From, min(w.anchorTimes(rival).To, midway(rival, rec))+1)
		}
	}
	return wins
}

func midway(earlier, later *records.Slot) int64 { return earlier.Time + (later.Time-earlier.Time)/2 }

// betterPartners is the [partnerRule] for checking whether a late anchor has missed a partner that already
// expired. For a source with pick, an expired record matters only if it would have beaten the current winner.
// windows.trees must hold the trees of the anchor's key.
type betterPartners struct {
	*windows
	onArrival bool // the anchor has kept no record from expiring yet
}

func (b betterPartners) partnerTimes(a *records.Slot, source int) (clock.Span, bool) {
	times, direct := b.windows.partnerTimes(a, source)
	if a.Source != anchor || !b.picked.Has(source) {
		return times, direct
	}
	r := b.winner(a, source, b.trees[source])
	if r == records.None {
		return times, true
	}
	winner, s := b.store.Slot(r), &b.join.Sources[source]
	switch {
	case s.Pick == spec.PickFirst && winner.Is(records.Late): // an expired record of the same time came first
		times.To = winner.Time
	case s.Pick == spec.PickFirst:
		times.To = winner.Time - 1
	case s.Pick == spec.PickLast:
		times.From = winner.Time + 1
	case winner.Time <= a.Time:
		times = clock.Span{From: winner.Time + 1, To: min(times.To, a.Time+(a.Time-winner.Time)-1)}
	default:
		times = clock.Span{From: max(times.From, a.Time-(winner.Time-a.Time)), To: winner.Time - 1}
	}
	// A record outlasts a later one only on hold, or for an anchor that waits longer for another source.
	if b.onArrival && !winner.Is(records.Late|records.OnHold) && b.waits[anchor] == int64(s.After) {
		times.To = min(times.To, winner.Time)
	}
	if times.From > times.To {
		return clock.Empty(), true
	}
	return times, true
}

// rivalPartners is the [partnerRule] for checking whether an anchor has missed a partner that overflowed. It is
// [betterPartners], and also counts a record with the winner's own time.
type rivalPartners struct{ *windows }

func (p rivalPartners) partnerTimes(a *records.Slot, source int) (clock.Span, bool) {
	times, direct := betterPartners{windows: p.windows}.partnerTimes(a, source)
	if a.Source == anchor && p.picked.Has(source) {
		if r := p.winner(a, source, p.trees[source]); r != records.None {
			times.Cover(p.store.Slot(r).Time, p.store.Slot(r).Time)
		}
	}
	return times, direct
}

// changePicks is called when the join's settings change. The old pick of a source may have shortened
// the waits of its records, so under another pick they wait in full.
func (j *Join) changePicks(from *settings) {
	var changed records.SourceSet
	for i := range j.join.Sources {
		if from.picked.Has(i) && from.join.Sources[i].Pick != j.join.Sources[i].Pick {
			changed |= records.Only(i)
		}
	}
	if changed != 0 {
		j.waiting.Reschedule(changed, j.endOfWait)
	}
}

package match

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// windows is what the matchers [all], [collect] and [picker] have in common. Each record of the anchor source
// has a window of time for each other source. A record of another source matches each anchor of its
// key whose window it falls in.
type windows struct {
	matcherParts
	store *records.Store
	trees records.Group // scratch, for the trees of the key at hand
}

func newWindows(p matcherParts) windows {
	return windows{p, &p.waiting.Store, make(records.Group, len(p.join.Sources))}
}

// load brings to memory the records of some sources that can matter to r.
func (w *windows) load(r records.Ref, sources records.SourceSet) {
	w.waiting.Load(r, sources, clock.Around(w.store.Slot(r).Time, w.reach))
}

// loadOthers loads every source but that of r.
func (w *windows) loadOthers(r records.Ref) { w.load(r, w.others(int(w.store.Slot(r).Source))) }

// loadPartners brings to memory the partners of an anchor, or else the last anchor that r matches.
func (w *windows) loadPartners(r records.Ref) {
	rec := w.store.Slot(r)
	if rec.Source != anchor {
		w.waiting.LoadLatest(r, anchor, w.anchorTimes(rec))
		return
	}
	w.loadWinners(r)
	for source := 1; source < len(w.trees); source++ {
		if !w.picked.Has(source) {
			w.waiting.Load(r, records.Only(source), w.window(rec, source))
		}
	}
}

// window returns the times at which a source's records match anchor a.
func (w *windows) window(a *records.Slot, source int) clock.Span {
	s := &w.join.Sources[source]
	return clock.Span{From: a.Time - int64(s.Before), To: a.Time + int64(s.After)}
}

// anchorTimes returns the times of the anchors that a record matches.
func (w *windows) anchorTimes(rec *records.Slot) clock.Span {
	s := &w.join.Sources[rec.Source]
	return clock.Span{From: rec.Time - int64(s.After), To: rec.Time + int64(s.Before)}
}

func (w *windows) firstDeadline(r records.Ref) int64 { return w.endOfWait(w.store.Slot(r)) }

// visitPartners visits the partners of anchor a in a source's tree, earliest first, for as long as visit returns true.
func (w *windows) visitPartners(a *records.Slot, source int, tree records.Ref, visit func(records.Ref) bool) bool {
	if !w.picked.Has(source) {
		return w.store.Ascend(tree, w.window(a, source), visit)
	}
	r := w.winner(a, source, tree)
	return r == records.None || visit(r)
}

func (w *windows) partnerTimes(rec *records.Slot, source int) (clock.Span, bool) {
	if rec.Source == anchor {
		return w.window(rec, source), true
	}
	return w.anchorTimes(rec), source == anchor
}

// unmatched returns the sources with no record in the window of anchor a.
func (w *windows) unmatched(a *records.Slot, trees records.Group) (set records.SourceSet) {
	for source := 1; source < len(trees); source++ {
		if w.store.Latest(trees[source], w.window(a, source)) == records.None {
			set |= records.Only(source)
		}
	}
	return set
}

// latestAnchor returns the last anchor that a record matches. It returns None for an anchor.
func (w *windows) latestAnchor(rec *records.Slot, trees records.Group) records.Ref {
	if rec.Source == anchor {
		return records.None
	}
	return w.store.Latest(trees[anchor], w.anchorTimes(rec))
}

func (w *windows) hasPartner(rec *records.Slot, trees records.Group) bool {
	if rec.Source == anchor {
		return w.unmatched(rec, trees) != w.others(anchor)
	}
	return w.latestAnchor(rec, trees) != records.None
}

func (w *windows) alone(r records.Ref) bool {
	w.loadPartners(r)
	return !w.hasPartner(w.store.Slot(r), w.waiting.Index.Identify(r, w.trees))
}

// deadLetterIfOverdue is [fates.deadLetterIfOverdue] for a new record that may have partners.
func (w *windows) deadLetterIfOverdue(r records.Ref) bool {
	return !w.holdsLate() && w.endOfWait(w.store.Slot(r)) < w.clock.Now && w.alone(r) && w.fates.deadLetterIfOverdue(r)
}

// dependents returns the anchors that would collect r, and those of their partners that have no other anchor.
func (w *windows) dependents(r records.Ref) (found []records.Ref) {
	rec := w.store.Slot(r)
	if !w.collected.Has(int(rec.Source)) {
		return nil
	}
	w.waiting.Load(r, w.sources, clock.Around(rec.Time, 2*w.reach))
	trees, lost := w.waiting.Index.Find(r, w.trees), w.anchorTimes(rec)
	w.store.Ascend(trees[anchor], lost, func(a records.Ref) bool {
		found = append(found, a)
		return true
	})
	if found == nil {
		return nil
	}
	first, last := w.store.Slot(found[0]), w.store.Slot(found[len(found)-1])
	for source := 1; source < len(trees); source++ {
		if !w.collected.Has(source) {
			continue
		}
		w.store.Ascend(trees[source], clock.Span{From: w.window(first, source).From, To: w.window(last, source).To}, func(p records.Ref) bool {
			times := w.anchorTimes(w.store.Slot(p))
			earliest, latest := w.store.FirstFrom(trees[anchor], times.From), w.store.Latest(trees[anchor], times)
			if p != r && !w.store.Slot(p).Is(records.Joined) && latest != records.None && lost.Has(w.store.Slot(earliest).Time) && lost.Has(w.store.Slot(latest).Time) {
				found = append(found, p)
			}
			return true
		})
	}
	return found
}

// stayForAnchor keeps a record whose deadline has passed, if a waiting anchor still matches it. The record
// then waits as long as the last such anchor. stayForAnchor reports whether it kept the record.
func (w *windows) stayForAnchor(r records.Ref) bool {
	rec := w.store.Slot(r)
	if rec.Source == anchor {
		return false
	}
	w.loadPartners(r)
	a := w.latestAnchor(rec, w.waiting.Index.Find(r, w.trees))
	if a != records.None {
		w.waiting.WaitLike(r, w.store.Slot(a))
	}
	return a != records.None
}

// close ends a record's wait and releases the record, unless it is an anchor that is due a row.
// The caller must then report that row and release the anchor, and w.trees are those of its key.
func (w *windows) close(r records.Ref) (missing records.SourceSet, rowDue bool) {
	rec := w.store.Slot(r)
	if rec.Is(records.Joined) {
		w.late.noteExpired(r)
		w.waiting.Release(r)
		return 0, false
	}

	if missing = w.lacking(r); missing == 0 && rec.Source != anchor { // its window was widened after both had arrived
		missing = records.Only(anchor)
	}
	trees := w.trees
	if w.waiting.AnyOverflowed() && w.overflow.mayLackPartner(r, w.doubted(rec, missing), rivalPartners{w}) {
		w.overflow.follow(r, missing)
		return missing, false
	}
	if why := w.whyLate(r, missing); why != "" {
		w.noteFailedAnchor(rec, trees)
		w.late.deadLetter(r, missing, why)
		return missing, false
	}
	if w.late.noteExpired(r); missing != 0 {
		o := w.out.begin(operator.Timeout, missing)
		o.Last = true
		o.include(r)
		w.out.send()
	}
	switch {
	case missing&w.required != 0:
		w.noteFailedAnchor(rec, trees)
		w.fates.timedOut(r, missing)
	case rec.Source != anchor:
		w.fates.rowAlone(r)
	default:
		rowDue = true
	}
	return missing, rowDue
}

// doubted returns the sources of which a record that has left could be missed from the row of rec. For an anchor,
// they include the collected and picked sources that do have partners: an array may lack that record, and it may have
// been the right pick.
func (w *windows) doubted(rec *records.Slot, missing records.SourceSet) records.SourceSet {
	if rec.Source == anchor {
		return missing | w.collected | w.picked
	}
	return missing
}

// whyLate calls [lateRecords.whyDead] for a record of a join with windows.
func (w *windows) whyLate(r records.Ref, missing records.SourceSet) string {
	rec := w.store.Slot(r)
	if !rec.Is(records.Late) {
		return ""
	}
	doubted := w.doubted(rec, missing)
	if rec.Is(records.SureOfPicks) {
		doubted &^= w.picked
	}
	return w.late.whyDead(r, doubted, missing, betterPartners{windows: w})
}

// noteFailedAnchor flags the partners of an anchor that makes no row, so that their dead letters do
// not say that they lacked an anchor. It stops at the partners that an earlier anchor has flagged.
func (w *windows) noteFailedAnchor(a *records.Slot, trees records.Group) {
	if a.Source != anchor {
		return
	}
	flag := func(r records.Ref) bool {
		rec := w.store.Slot(r)
		fresh := !rec.Is(records.AnchorFailed)
		rec.Flags |= records.AnchorFailed
		return fresh
	}
	for source := 1; source < len(trees); source++ {
		if w.picked.Has(source) {
			w.visitPartners(a, source, trees[source], flag)
		} else {
			w.store.Descend(trees[source], w.window(a, source), flag)
		}
	}
}

// lacking leaves the trees of the record's key in w.trees, unless the record is in a row.
func (w *windows) lacking(r records.Ref) records.SourceSet {
	rec := w.store.Slot(r)
	if rec.Is(records.Joined) {
		return 0
	}
	w.loadPartners(r)
	trees := w.waiting.Index.Find(r, w.trees)
	if rec.Source == anchor {
		return w.unmatched(rec, trees)
	}
	if a := w.latestAnchor(rec, trees); a != records.None {
		for source := 1; source < len(trees); source++ {
			w.waiting.LoadFirst(r, source, w.window(w.store.Slot(a), source))
		}
		return w.unmatched(w.store.Slot(a), w.waiting.Index.Find(r, trees))
	}
	// The record's anchor is gone, and with it the knowledge of just which sources the anchor lacked.
	if third := w.required &^ records.Only(anchor) &^ records.Only(int(rec.Source)); rec.Is(records.AnchorFailed) && third != 0 {
		for source := 1; source < len(trees); source++ {
			w.waiting.LoadFirst(r, source, clock.Always())
		}
		return cmp.Or(third&w.waiting.Index.Find(r, trees).Absent(), third)
	}
	return records.Only(anchor)
}

// reportRow reports a Row outcome whose first member is its anchor, and returns whether to go on.
func (w *windows) reportRow(o *outcome) bool {
	start := w.store.Slot(refOf(o.Members[anchor])).Time
	for _, m := range o.Members[1:] {
		o.Wait = max(o.Wait, time.Duration(w.store.Slot(refOf(m)).Time-start).Abs())
	}
	return w.rows.report(o)
}

package match

import (
	"cmp"
	"math/bits"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// windowed is match: all and match: collect. A record of another source matches
// each anchor record of its key whose window it falls in.
type windowed struct{ *Join }

func (w windowed) arrive(r ref) {
	rec, g := w.store.slot(r), w.index.meet(r, w.group)
	source := int(rec.source)
	matches := w.latestAnchor(r, g) != none
	if source == anchor {
		matches = w.unmatched(r, g) != w.others(anchor)
	}
	if !matches && !w.holdsLate() && w.buryIfLate(r) {
		return
	}
	if matches && w.join.Match == spec.MatchAll && g.absent()&^only(source) == 0 {
		w.reportNewRows(r, g)
	}
	if !w.holdIfLate(r) {
		w.wait(r, rec.time+int64(w.waits[source]))
	} else if w.join.Match == spec.MatchCollect && rec.flags&refed != 0 {
		if gone := w.departed.find(keySum(w.store.key(r)), source, window{rec.time, rec.time}); gone != nil {
			gone.Back = true
		}
	}
}

// reportNewRows reports the complete rows that r is the last record of.
func (w windowed) reportNewRows(r ref, g group) {
	source := int(w.store.slot(r).source)
	clear(w.row)
	w.row[source] = r
	if source == anchor {
		if w.unmatched(r, g) == 0 {
			w.reportProduct(g, 1, 0)
		}
		return
	}
	// Anchors that lack a third source are leapt over, or a hot key would cost
	// the square of its size and give no row for it.
	for rest := w.anchorWindow(r); rest.from <= rest.to; {
		next := forever
		w.store.ascend(g[anchor], rest, func(a ref) bool {
			if lacked := w.unmatched(a, g) &^ only(source); lacked != 0 {
				next = w.nextChance(a, bits.TrailingZeros64(uint64(lacked)), g)
				return false
			}
			w.row[anchor] = a
			return w.reportProduct(g, 1, 0)
		})
		rest.from = next
	}
}

// nextChance returns the earliest time after anchor a's at which an anchor has
// a match from a source that a lacks.
func (w windowed) nextChance(a ref, source int, g group) int64 {
	if r := w.store.firstFrom(g[source], w.window(a, source).to); r != none {
		return w.anchorWindow(r).from
	}
	return forever
}

// reportProduct fills the open places of w.row, from a source on, with every
// combination of the anchor's matches, and reports each as a row.
func (w windowed) reportProduct(g group, source int, missing sourceSet) bool {
	switch {
	case source == len(w.row):
		o := w.begin(operator.Row, missing)
		o.includeAll(w.row)
		return w.reportRow(o)
	case w.row[source] != none || missing.has(source):
		return w.reportProduct(g, source+1, missing)
	}
	more := w.store.ascend(g[source], w.window(w.row[anchor], source), func(r ref) bool {
		w.row[source] = r
		return w.reportProduct(g, source+1, missing)
	})
	w.row[source] = none
	return more
}

func (w windowed) reportRow(o *outcome) bool {
	start := w.store.slot(refOf(o.Members[anchor])).time
	for _, m := range o.Members[1:] {
		o.Wait = max(o.Wait, time.Duration(w.store.slot(refOf(m)).time-start).Abs())
	}
	return o.report()
}

func (w windowed) expire(r ref) {
	rec := w.store.slot(r)
	// Unless every row was made on arrival, a record stays for as long as one
	// of its anchors does.
	if w.join.Match == spec.MatchCollect || len(w.group) > 2 {
		if a := w.latestAnchor(r, w.index.find(r, w.group)); a != none {
			w.waitLike(r, w.store.slot(a))
			return
		}
	}
	if rec.flags&joined != 0 {
		w.depart(r)
		w.release(r)
		return
	}

	g := w.index.find(r, w.group)
	missing := w.lacks(r, g)
	if missing == 0 && rec.source != anchor { // its window was widened after both had arrived
		missing = only(anchor)
	}
	if why := w.whyLate(r, missing); why != "" {
		w.strandPartners(r, g)
		w.buryLate(r, missing, why)
		return
	}
	if w.depart(r); missing != 0 {
		o := w.begin(operator.Timeout, missing)
		o.Last = true
		o.include(r)
		o.report()
	}
	switch {
	case missing&w.required != 0:
		w.strandPartners(r, g)
		w.giveUp(r, missing)
		return
	case rec.source != anchor:
		w.reportAlone(r)
	case w.join.Match == spec.MatchCollect:
		w.reportCollected(r, g, missing)
	default:
		clear(w.row)
		w.row[anchor] = r
		w.reportProduct(g, 1, missing)
	}
	w.release(r)
}

// whyLate says why a record whose wait is over is late, or is empty if it has the fate of any other.
func (w windowed) whyLate(r ref, missing sourceSet) string {
	rec, doubted := w.store.slot(r), missing
	if rec.flags&late == 0 {
		return ""
	}
	at := func(source int) window { return w.window(r, source) }
	if rec.source != anchor {
		at = func(int) window { return w.anchorWindow(r) }
	} else if w.join.Match == spec.MatchCollect {
		doubted = w.others(anchor)
	}
	return w.judgeLate(r, doubted, missing, at)
}

// strandPartners notes, on the matches of an anchor that makes no row, that it
// was not the anchor they lacked. It stops at those an earlier anchor noted.
func (w windowed) strandPartners(a ref, g group) {
	if w.store.slot(a).source != anchor {
		return
	}
	for source := 1; source < len(g); source++ {
		w.store.descend(g[source], w.window(a, source), func(r ref) bool {
			rec := w.store.slot(r)
			fresh := rec.flags&stranded == 0
			rec.flags |= stranded
			return fresh
		})
	}
}

func (w windowed) lacking(r ref) sourceSet { return w.lacks(r, w.index.find(r, w.group)) }

func (w windowed) lacks(r ref, g group) sourceSet {
	rec := w.store.slot(r)
	if rec.flags&joined != 0 {
		return 0
	}
	if rec.source == anchor {
		return w.unmatched(r, g)
	}
	if a := w.latestAnchor(r, g); a != none {
		return w.unmatched(a, g)
	}
	// Its anchor is gone, and with it the knowledge of just what that lacked.
	if third := w.required &^ only(anchor) &^ only(int(rec.source)); rec.flags&stranded != 0 && third != 0 {
		return cmp.Or(third&g.absent(), third)
	}
	return only(anchor)
}

// unmatched returns the sources with no record in the window of anchor a.
func (w windowed) unmatched(a ref, g group) (set sourceSet) {
	for source := 1; source < len(g); source++ {
		if w.store.latest(g[source], w.window(a, source)) == none {
			set |= only(source)
		}
	}
	return set
}

// latestAnchor returns the last anchor that r matches; none if r is an anchor.
func (w windowed) latestAnchor(r ref, g group) ref {
	if w.store.slot(r).source == anchor {
		return none
	}
	return w.store.latest(g[anchor], w.anchorWindow(r))
}

// window returns the times at which a source's records match anchor a.
func (w windowed) window(a ref, source int) window {
	t, s := w.store.slot(a).time, &w.join.Sources[source]
	return window{t - int64(s.Before), t + int64(s.After)}
}

// anchorWindow returns the times of the anchors that r matches.
func (w windowed) anchorWindow(r ref) window {
	rec := w.store.slot(r)
	s := &w.join.Sources[rec.source]
	return window{rec.time - int64(s.After), rec.time + int64(s.Before)}
}

package match

import (
	"math/bits"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// all is the matcher for match: all. It makes a row of each combination of an anchor and one
// partner from each other source, as soon as the last of them arrives.
type all struct {
	windows
	row records.Group // the combination being built
}

func newAll(p matcherParts) matcher {
	return &all{newWindows(p), make(records.Group, len(p.join.Sources))}
}

func (m *all) arrive(r records.Ref) {
	m.loadOthers(r)
	rec, trees := m.store.Slot(r), m.waiting.Index.Identify(r, m.trees)
	matches := m.hasPartner(rec, trees)
	if !matches && !m.holdsLate() && m.fates.deadLetterIfOverdue(r) {
		return
	}
	if matches && trees.Absent()&^records.Only(int(rec.Source)) == 0 {
		m.reportNewRows(r, trees)
	}
	if !m.late.holdIfLate(r, m) {
		m.waiting.Wait(r, m.endOfWait(rec))
	}
}

func (m *all) expire(r records.Ref) {
	// With two sources, every row that has a partner was made on arrival. With more, an
	// anchor may yet need this record.
	if len(m.trees) > 2 && m.stayForAnchor(r) {
		return
	}
	if missing, rowDue := m.close(r); rowDue {
		m.reportAnchor(r, missing)
		m.waiting.Release(r)
	}
}

func (m *all) reportAnchor(a records.Ref, missing records.SourceSet) {
	clear(m.row)
	m.row[anchor] = a
	m.reportCombinations(m.trees, 1, missing)
}

// reportNewRows reports each row that the newly arrived record r completes.
func (m *all) reportNewRows(r records.Ref, trees records.Group) {
	rec := m.store.Slot(r)
	clear(m.row)
	m.row[rec.Source] = r
	if rec.Source == anchor {
		if m.unmatched(rec, trees) == 0 {
			m.reportCombinations(trees, 1, 0)
		}
		return
	}
	// Skip over whole runs of anchors that lack a partner from some third source. Visiting each would take
	// quadratic time on a key with many records, and give no row.
	for rest := m.anchorTimes(rec); rest.From <= rest.To; {
		next := clock.Forever
		m.store.Ascend(trees[anchor], rest, func(a records.Ref) bool {
			if lacked := m.unmatched(m.store.Slot(a), trees) &^ records.Only(int(rec.Source)); lacked != 0 {
				next = m.nextAnchorWith(bits.TrailingZeros64(uint64(lacked)), m.store.Slot(a), trees)
				return false
			}
			m.row[anchor] = a
			return m.reportCombinations(trees, 1, 0)
		})
		rest.From = next
	}
}

// nextAnchorWith returns the earliest time, after that of anchor a, at which an anchor would have
// a partner from a source that a lacks.
func (m *all) nextAnchorWith(source int, a *records.Slot, trees records.Group) int64 {
	if r := m.store.FirstFrom(trees[source], m.window(a, source).To); r != records.None {
		return m.anchorTimes(m.store.Slot(r)).From
	}
	return clock.Forever
}

// reportCombinations fills the open places of m.row, from a source on, with every combination of the
// anchor's partners, and reports each as a row. It returns whether to go on.
func (m *all) reportCombinations(trees records.Group, source int, missing records.SourceSet) bool {
	switch {
	case source == len(m.row):
		o := m.out.begin(operator.Row, missing)
		o.includeAll(m.row)
		return m.reportRow(o)
	case m.row[source] != records.None || missing.Has(source):
		return m.reportCombinations(trees, source+1, missing)
	}
	more := m.visitPartners(m.store.Slot(m.row[anchor]), source, trees[source], func(r records.Ref) bool {
		m.row[source] = r
		return m.reportCombinations(trees, source+1, missing)
	})
	m.row[source] = records.None
	return more
}

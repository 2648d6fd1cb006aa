package match

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// collect is the matcher for match: collect. When an anchor's window closes, it makes one row
// that has all the anchor's partners.
type collect struct {
	windows
	hotKeys hotKeyCache
}

func newCollect(p matcherParts) matcher {
	return &collect{newWindows(p), newHotKeyCache(p.waiting, len(p.join.Sources))}
}

func (m *collect) arrive(r records.Ref) {
	m.waiting.Index.Identify(r, m.trees)
	switch rec := m.store.Slot(r); {
	case m.deadLetterIfOverdue(r):
	case !m.late.holdIfLate(r, m):
		m.waiting.Wait(r, m.endOfWait(rec))
	case rec.Is(records.Retried):
		m.waiting.Expired.NoteReturn(m.store.Key(r), int(rec.Source), rec.Time)
	}
}

func (m *collect) expire(r records.Ref) {
	if m.stayForAnchor(r) {
		return
	}
	if missing, rowDue := m.close(r); rowDue {
		m.reportAnchor(r, missing)
		m.waiting.Release(r)
	}
}

func (m *collect) reportAnchor(a records.Ref, missing records.SourceSet) {
	o, trees := m.out.begin(operator.Row, missing), m.trees
	o.include(a)
	for source := 1; source < len(trees); source++ {
		listed := 0
		m.visitPartners(m.store.Slot(a), source, trees[source], func(r records.Ref) bool {
			if listed++; listed > operator.MostListed && !m.byV1() {
				m.abridge(o, r, trees[source], m.window(m.store.Slot(a), source))
				return false
			}
			o.include(r)
			return true
		})
	}
	m.reportRow(o)
}

// abridge shortens the member list of a row that has very many partners. Of the window's records from r on, it
// lists only those that are in no earlier row, and the last record. Listing them all would take quadratic time
// on a key with many records, even if the rows are small or too large to store.
func (m *collect) abridge(o *outcome, r, tree records.Ref, window clock.Span) {
	o.Abridged, o.abridgedBy = true, m
	m.load(r, records.Only(anchor)) // because hotKeys forgets a key with its last anchor in memory
	rest := clock.Span{From: m.store.Slot(r).Time, To: window.To}
	joinedBefore := &m.hotKeys.of(r).joined[m.store.Slot(r).Source]
	if joinedBefore.Has(rest.From) {
		rest.From = joinedBefore.To + 1
	}
	m.store.Ascend(tree, rest, func(r records.Ref) bool {
		if !m.store.Slot(r).Is(records.Joined) {
			o.include(r)
		}
		return true
	})
	*joinedBefore = window
	if last := m.store.Latest(tree, window); last != refOf(o.Members[len(o.Members)-1]) {
		o.include(last)
	}
}

// eachPartner visits the partners of anchor a from one source, earliest first.
func (m *collect) eachPartner(a records.Ref, source int, visit func(records.Ref) bool) {
	m.visitPartners(m.store.Slot(a), source, m.hotKeys.tree(a, source), visit)
}

// unabridge has an abridged row list every one of its records.
func (m *collect) unabridge(o *outcome) {
	members, listed := []operator.Member{o.Members[anchor]}, o.Members[1:]
	for source := 1; source < len(m.join.Sources); source++ {
		m.eachPartner(refOf(members[anchor]), source, func(r records.Ref) bool {
			member := memberOf(r, m.store.Slot(r), false)
			if len(listed) > 0 && refOf(listed[0]) == r {
				member, listed = listed[0], listed[1:]
			}
			members = append(members, member)
			return true
		})
	}
	o.Members, o.Abridged = members, false
}

// surelyExceeds reports whether an abridged row has records that are known to make it larger than limit.
func (m *collect) surelyExceeds(o *outcome, limit int) bool {
	a := refOf(o.Members[anchor])
	known := &m.hotKeys.of(a).oversize
	for source, span := range known.spans {
		if own := m.window(m.store.Slot(a), source); span.From < own.From || span.To > own.To {
			return false
		}
	}
	return known.size > limit && slices.Equal(known.arrays, arraysOf(o))
}

// noteOversize is called when an abridged row is larger than limit. It remembers a set of records whose values
// alone exceed the limit, so that surelyExceeds can reject later rows without encoding them. It picks the
// latest records, since those stay longest in the windows of later rows.
func (m *collect) noteOversize(o *outcome, limit int) {
	a := refOf(o.Members[anchor])
	found := oversize{arrays: arraysOf(o), spans: emptySpans(len(m.join.Sources))}
	var value []byte
	for _, p := range found.arrays {
		m.store.Descend(m.hotKeys.tree(a, p.Source), m.window(m.store.Slot(a), p.Source), func(r records.Ref) bool {
			var has bool
			if value, has = o.appendValue(value[:0], p, r); has {
				t := m.store.Slot(r).Time
				found.spans[p.Source].Cover(t, t)
				found.size += len(value) + len(",")
			}
			return found.size <= limit
		})
	}
	m.hotKeys.of(a).oversize = found
}

// arraysOf returns the fields that a collected row has as arrays, provided that any record has them.
func arraysOf(o *outcome) (arrays []*record.Pick) {
	for _, column := range o.reader.Columns() {
		for i := range column.Picks {
			p := &column.Picks[i]
			if p.OfRow() || o.isTable(p.Source) {
				break
			}
			if o.collected.Has(p.Source) {
				arrays = append(arrays, p)
				break
			}
			if members := o.from(p.Source); len(members) > 0 {
				if _, found := o.appendValue(nil, p, refOf(members[0])); found {
					break
				}
			}
		}
	}
	return arrays
}

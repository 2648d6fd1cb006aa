package lookup

import (
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// byV2 reports whether the tables replay what version 2, or an earlier one, decided. In that
// version a history's row waited until any key had a change dated later, whenever that change
// arrived, a gap in a history ended no version, and the old versions in a load counted as late.
func (ts *Tables) byV2() bool { return ts.rules.UpTo(version.Second) }

// keyAsV2 makes a table find entries as version 2 did. That version looked a key up in a bucket only in its
// plain form, never its encoded form. It also recorded each entry's origin only in a table that was keyed by
// something other than the bucket's key.
func (t *Table) keyAsV2() {
	t.options.Origins, t.options.ByV2, t.encodedKeys = spec.Rekeyed(t.Table), true, false
}

// raiseFromV2 undoes the effect of changes that were dated after their arrival.
func (s *tableState) raiseFromV2() { s.Newest = min(s.Newest, s.Changed) }

// retryOldestFirst is retryOfKey as version 2 did it, in a replay that never spills.
func (m *rowsByKey) retryOldestFirst(key []byte, dates clock.Span, retry func(*Row)) {
	var rows []*Row
	waiting := m.hot[string(key)]
	for r := range waiting.All {
		if dates.Has(r.order) {
			rows = append(rows, r.row)
		}
	}
	slices.SortFunc(rows, func(a, b *Row) int { return cmp.Compare(a.number, b.number) })
	for _, row := range rows {
		retry(row)
	}
}

package report

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
)

// Tally adds an outcome to a shard's counts.
func Tally(c *mark.Counts, o *operator.Outcome) {
	if operator.Joins(o.Kind) {
		tallyMatch(c, o)
	}
	switch first := firstSource(c, o); o.Kind {
	case operator.Row:
		c.Rows++
	case operator.Removed:
		c.Removals++
	case operator.FilteredRow:
		c.RowsFiltered++
	case operator.DeadRow:
		first.DeadRows[slices.Index(mark.Reasons[:], o.Reason)]++
	case operator.Dead:
		if first.Dead[slices.Index(mark.Reasons[:], o.Reason)]++; !o.Members[0].Settled {
			first.Evicted++
		}
	case operator.Drop:
		if o.Members[0].Settled { // the records of a retried row were counted the first time
			first.Dropped++
		}
	case operator.Filtered:
		first.Filtered++
	case operator.Repeated:
		first.Repeated++
	case operator.Changed, operator.Added:
		first.Joined++
	case operator.Copied:
		first.Copies++
	}
}

// TallyOversize notes that a Row, which [Tally] has counted, was too large to store. If it was to replace a
// view's row, that row is removed.
func TallyOversize(c *mark.Counts, row *operator.Outcome) {
	if firstSource(c, row).OversizeRows++; row.Replaces {
		c.Removals++
	}
}

// firstSource returns the counts of the first member's source or, with no members, of the join's first input.
func firstSource(c *mark.Counts, o *operator.Outcome) *mark.SourceCounts {
	if len(o.Members) == 0 {
		return c.Source(0)
	}
	return c.Source(o.Members[0].Source)
}

func tallyMatch(c *mark.Counts, o *operator.Outcome) {
	for _, m := range o.Members {
		if m.Settled {
			c.Source(m.Source).Joined++
		}
	}
	switch {
	case hasWindow(o): // no record of a window waits for a partner
	case o.Missing() == nil:
		bucket, _ := slices.BinarySearch(mark.WaitBounds[:], o.Wait)
		c.Waits[bucket]++
		c.WaitSeconds += o.Wait.Seconds()
	case o.Kind == operator.Row:
		tallyAbsent(c, o)
	}
}

func tallyAbsent(c *mark.Counts, row *operator.Outcome) {
	for source := range len(c.Sources) - 1 {
		if !slices.ContainsFunc(row.Members, func(m operator.Member) bool { return m.Source == source }) {
			c.Sources[source].Absent++
		}
	}
}

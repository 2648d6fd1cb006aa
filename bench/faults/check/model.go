package check

import (
	"cmp"
	"slices"
	"time"
)

// Join is what the checker needs to know of a join file.
type Join struct {
	// Match is one, all or collect. The last two take just two sources, and one
	// takes at most one record from each source for a key.
	Match string
	// Optional has a place for each source.
	Optional []bool
	// Wait is the whole wait of a group, or how far a window reaches each way.
	Wait time.Duration
	// Slack is how far from Wait two records may be and still go either way.
	Slack time.Duration
}

// expect returns what must become of the records of one key.
func (j Join) expect(records []Record, wait time.Duration) []Outcome {
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
	if j.Match == "one" {
		return j.groups(records, wait)
	}
	return j.windows(records, wait)
}

func (j Join) groups(records []Record, wait time.Duration) (outcomes []Outcome) {
	for len(records) > 0 {
		n := 1
		for n < len(records) && within(records[0], records[n], wait) {
			n++
		}
		outcomes, records = append(outcomes, j.fate(records[:n]...)...), records[n:]
	}
	return outcomes
}

func (j Join) windows(records []Record, wait time.Duration) (outcomes []Outcome) {
	for _, r := range records {
		partners := slices.DeleteFunc(slices.Clone(records), func(p Record) bool { return p.Source == r.Source || !within(r, p, wait) })
		switch {
		case len(partners) == 0:
			outcomes = append(outcomes, j.fate(r)...)
		case r.Source != 0: // it is in its anchors' rows
		case j.Match == "collect":
			outcomes = append(outcomes, j.fate(append(partners, r)...)...)
		default:
			for _, p := range partners {
				outcomes = append(outcomes, j.fate(r, p)...)
			}
		}
	}
	return outcomes
}

// fate is a row of the records if no required source is missing, and otherwise
// a timeout for each.
func (j Join) fate(records ...Record) (outcomes []Outcome) {
	row, lacking := Outcome{Key: records[0].Key}, false
	for source, optional := range j.Optional {
		present := false
		for _, r := range records {
			if r.Source == source {
				row.IDs, present = append(row.IDs, r.ID), true
			}
		}
		row.Partial, lacking = row.Partial || !present, lacking || !present && !optional
	}
	if !lacking {
		return []Outcome{row}
	}
	for _, r := range records {
		outcomes = append(outcomes, Outcome{Key: r.Key, IDs: []int{r.ID}, Reason: timeout})
	}
	return outcomes
}

func within(a, b Record, wait time.Duration) bool { return (a.Time - b.Time).Abs() <= wait }

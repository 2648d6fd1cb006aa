package check

import (
	"fmt"
	"slices"
)

// Sieve is the expressions of a join of two required sources by match: one, which
// also leaves out repeats.
type Sieve struct {
	// Keeps is the sources' where, and Passes the join's.
	Keeps    func(Record) bool
	Passes   func(row Outcome) bool
	Computes func(row Outcome) string
}

// Counts are what a join says of itself.
type Counts struct {
	Sources            [2]SourceCounts
	RowsFiltered, Sent int
}

// SourceCounts are those of one source.
type SourceCounts struct{ In, Filtered, Repeated int }

// Compare is [Join.Compare] behind the sieve, and also holds the counts against the input.
func (s Sieve) Compare(j Join, input []Record, output []Outcome, counts Counts) (found Differences, examples []string) {
	var want Counts
	var kept []Record
	for _, r := range input {
		source := &want.Sources[r.Source]
		switch source.In++; {
		case r.Copies != 1:
			found.Misfed++
		case !s.Keeps(r):
			source.Filtered++
		case r.Event != r.ID:
			source.Repeated++
		default:
			kept = append(kept, r)
		}
	}
	heard := map[int]bool{}
	for _, o := range output {
		if heard[o.Key] = true; o.Reason != "" {
			continue
		}
		if want.Sent++; !s.Passes(o) || o.Computed != s.Computes(o) {
			if found.Wrong++; found.Wrong <= mostExamples {
				examples = append(examples, fmt.Sprintf("key %d: %+v should be filtered, or have %s", o.Key, o, s.Computes(o)))
			}
		}
	}
	// Silence about a pair that where leaves out is taken for its row, which is then judged as any other.
	unseen := slices.DeleteFunc(pairs(kept), func(row Outcome) bool { return heard[row.Key] || s.Passes(row) })
	want.RowsFiltered = len(unseen)

	matching, more := j.Compare(kept, slices.Concat(output, unseen))
	found.Add(matching)
	if found.Miscounted = want.distance(counts); found.Miscounted > 0 {
		more = append(more, fmt.Sprintf("the counts should be %+v", want))
	}
	return found, append(examples, more...)
}

// pairs returns a row for each key that both sources have.
func pairs(records []Record) (rows []Outcome) {
	firsts := map[int]int{}
	for _, r := range records {
		if r.Source == 0 {
			firsts[r.Key] = r.ID
		}
	}
	for _, r := range records {
		if first, has := firsts[r.Key]; has && r.Source == 1 {
			rows = append(rows, Outcome{Key: r.Key, IDs: []int{first, r.ID}})
		}
	}
	return rows
}

func (c Counts) distance(other Counts) int {
	apart := func(a, b int) int { return max(a-b, b-a) }
	sum := apart(c.RowsFiltered, other.RowsFiltered) + apart(c.Sent, other.Sent)
	for i, a := range c.Sources {
		b := other.Sources[i]
		sum += apart(a.In, b.In) + apart(a.Filtered, b.Filtered) + apart(a.Repeated, b.Repeated)
	}
	return sum
}

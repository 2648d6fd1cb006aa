package check

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestSieve(t *testing.T) {
	join := Join{Match: "one", Optional: []bool{false, false}, Wait: time.Second}
	sieve := Sieve{
		Keeps:    func(r Record) bool { return r.Key != 2 },
		Passes:   func(row Outcome) bool { return row.Key != 3 },
		Computes: func(row Outcome) string { return fmt.Sprint(row.IDs) },
	}
	input := []Record{
		{ID: 0, Event: 0, Key: 1, Copies: 1},
		{ID: 1, Event: 1, Key: 1, Copies: 1, Source: 1},
		{ID: 2, Event: 0, Key: 1, Copies: 1},
		{ID: 3, Event: 3, Key: 2, Copies: 1},
		{ID: 4, Event: 4, Key: 3, Copies: 1},
		{ID: 5, Event: 5, Key: 3, Copies: 1, Source: 1},
	}
	row := func(key int, ids ...int) Outcome { return Outcome{Key: key, IDs: ids, Computed: fmt.Sprint(ids)} }
	dead := func(key, id int) Outcome { return Outcome{Key: key, IDs: []int{id}, Reason: "timeout"} }
	right := []Outcome{row(1, 0, 1)}
	counts := Counts{Sources: [2]SourceCounts{{In: 4, Filtered: 1, Repeated: 1}, {In: 2}}, RowsFiltered: 1, Sent: 1}
	mistaken := counts
	mistaken.Sources[0].Filtered, mistaken.Sources[0].Repeated = 2, 0

	for name, test := range map[string]struct {
		output []Outcome
		counts Counts
		want   Differences
	}{
		"all is well":               {right, counts, Differences{}},
		"a lost row":                {nil, counts, Differences{Lost: 1, Miscounted: 1}},
		"a row sent twice":          {slices.Repeat(right, 2), counts, Differences{Repeated: 1, Miscounted: 1}},
		"a repeat let through":      {append(right, dead(1, 2)), counts, Differences{FalseTimeouts: 1}},
		"a record not filtered":     {append(right, dead(2, 3)), counts, Differences{FalseTimeouts: 1}},
		"a row not filtered":        {append(right, row(3, 4, 5)), counts, Differences{Wrong: 1, Miscounted: 2}},
		"a row miscomputed":         {[]Outcome{{Key: 1, IDs: []int{0, 1}}}, counts, Differences{Wrong: 1}},
		"a repeat called filtered":  {right, mistaken, Differences{Miscounted: 2}},
		"a filtered pair timed out": {append(right, dead(3, 4), dead(3, 5)), counts, Differences{Lost: 1, FalseTimeouts: 2, Miscounted: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got, examples := sieve.Compare(join, input, test.output, test.counts)
			expect(t, got, examples, test.want)
		})
	}
}

func TestCompareChain(t *testing.T) {
	join := Join{Match: "one", Optional: []bool{false, false}, Wait: 10}
	input := []Record{{ID: 0, Copies: 1}, {ID: 1, Source: 1, Time: 8, Copies: 1}, {ID: 2, Source: 2, Time: 16, Copies: 1}}
	first, second := []Outcome{{IDs: []int{0, 1}}}, []Outcome{{IDs: []int{0, 2}}}
	dead := func(id int) Outcome { return Outcome{IDs: []int{id}, Reason: "timeout"} }

	for name, test := range map[string]struct {
		first, second []Outcome
		want          Differences
	}{
		"a row comes with its last record": {first, second, Differences{}},
		"the first join loses a row":       {nil, []Outcome{dead(2)}, Differences{Lost: 1}},
		"the second misses one":            {first, []Outcome{dead(2)}, Differences{Lost: 1, FalseTimeouts: 1}},
		"the second repeats one":           {first, slices.Repeat(second, 2), Differences{Repeated: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got, examples := join.CompareChain(input, test.first, test.second)
			expect(t, got, examples, test.want)
		})
	}
}

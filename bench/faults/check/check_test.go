package check

import (
	"testing"
	"time"
)

func TestCompare(t *testing.T) {
	const wait = 10 * time.Second
	var (
		one     = Join{Match: "one", Optional: []bool{false, false}, Wait: wait}
		slack   = Join{Match: "one", Optional: []bool{false, false}, Wait: wait, Slack: time.Second}
		left    = Join{Match: "all", Optional: []bool{false, true}, Wait: wait}
		collect = Join{Match: "collect", Optional: []bool{false, false}, Wait: wait}

		anchor  = Record{ID: 1, Copies: 1}
		early   = Record{ID: 2, Source: 1, Time: time.Second, Copies: 1}
		onTime  = Record{ID: 3, Source: 1, Time: wait, Copies: 1}
		tooLate = Record{ID: 4, Source: 1, Time: wait + 1, Copies: 1}
		alone   = Outcome{IDs: []int{1}, Partial: true}
	)
	row := func(ids ...int) Outcome { return Outcome{IDs: ids} }
	dead := func(id int) Outcome { return Outcome{IDs: []int{id}, Reason: "timeout"} }

	for name, test := range map[string]struct {
		join   Join
		input  []Record
		output []Outcome
		want   Differences
	}{
		"a pair":                     {one, []Record{onTime, anchor}, []Outcome{row(1, 3)}, Differences{}},
		"a true timeout":             {one, []Record{anchor, tooLate}, []Outcome{dead(1), dead(4)}, Differences{}},
		"a lost row":                 {one, []Record{anchor, early}, nil, Differences{Lost: 1}},
		"a lost dead letter":         {one, []Record{anchor}, nil, Differences{Lost: 1}},
		"a repeated row":             {one, []Record{anchor, early}, []Outcome{row(1, 2), row(1, 2)}, Differences{Repeated: 1}},
		"a repeated dead letter":     {one, []Record{anchor}, []Outcome{dead(1), dead(1)}, Differences{Repeated: 1}},
		"a false timeout":            {one, []Record{anchor, onTime}, []Outcome{dead(1), dead(3)}, Differences{Lost: 1, FalseTimeouts: 2}},
		"a timeout beside its row":   {one, []Record{anchor, early}, []Outcome{row(1, 2), dead(1)}, Differences{FalseTimeouts: 1}},
		"a row past the wait":        {one, []Record{anchor, tooLate}, []Outcome{row(1, 4)}, Differences{Lost: 2, Wrong: 1}},
		"a row out of nothing":       {one, nil, []Outcome{row(1, 2)}, Differences{Wrong: 1}},
		"another reason":             {one, []Record{anchor}, []Outcome{{IDs: []int{1}, Reason: "late"}}, Differences{Lost: 1, Wrong: 1}},
		"a record never stored":      {one, []Record{{ID: 1}}, nil, Differences{Misfed: 1}},
		"a record stored twice":      {one, []Record{{ID: 1, Copies: 2}}, []Outcome{dead(1)}, Differences{Misfed: 1}},
		"a timeout within the slack": {slack, []Record{anchor, onTime}, []Outcome{dead(1), dead(3)}, Differences{}},
		"a timeout beyond the slack": {slack, []Record{anchor, early}, []Outcome{dead(1), dead(2)}, Differences{Lost: 1, FalseTimeouts: 2}},
		"a row for each partner":     {left, []Record{anchor, early, onTime, tooLate}, []Outcome{row(1, 3), dead(4), row(1, 2)}, Differences{}},
		"a true null row":            {left, []Record{anchor}, []Outcome{alone}, Differences{}},
		"a null row beside a match":  {left, []Record{anchor, early}, []Outcome{alone, row(1, 2)}, Differences{FalseTimeouts: 1}},
		"all partners collected":     {collect, []Record{anchor, early, onTime}, []Outcome{row(1, 2, 3)}, Differences{}},
		"a partner not collected":    {collect, []Record{anchor, early, onTime}, []Outcome{row(1, 2)}, Differences{Lost: 1, Wrong: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got, examples := test.join.Compare(test.input, test.output)
			expect(t, got, examples, test.want)
		})
	}
}

func expect(t *testing.T, got Differences, examples []string, want Differences) {
	t.Helper()
	if got != want || got.None() != (len(examples) == 0) {
		t.Errorf("got %v with the examples %q, want %v", got, examples, want)
	}
}

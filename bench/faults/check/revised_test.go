package check

import (
	"testing"
	"time"
)

func TestViewCheckerSeesEachFault(t *testing.T) {
	view := View{Roots: map[int]int{0: 5}, Children: map[int]int{2: 3}, Shared: map[int]int{1: 4}, RootKeys: 2, SharedKeys: 2}
	old, right := &ViewRow{Root: 1}, &ViewRow{5, []Child{{2, 3}}, new(4)}
	for name, c := range map[string]struct {
		histories map[int][]*ViewRow
		want      Differences
	}{
		"right":           {map[int][]*ViewRow{0: {old, nil, right}, 1: {old, nil}}, Differences{}},
		"left old":        {map[int][]*ViewRow{0: {old}}, Differences{Wrong: 1}},
		"never removed":   {map[int][]*ViewRow{0: {right}, 1: {old}}, Differences{Wrong: 1}},
		"repeated":        {map[int][]*ViewRow{0: {right, right}}, Differences{Repeated: 1}},
		"back for a time": {map[int][]*ViewRow{0: {right, old, right}}, Differences{WrongVersions: 1}},
	} {
		if got, _ := view.Compare(c.histories); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestWindowCheckerSeesEachFault(t *testing.T) {
	input := []Record{{ID: 1, Time: time.Second, Copies: 1}, {ID: 2, Time: 1500 * time.Millisecond, Copies: 1}}
	row := func(count, sum int, final bool) WindowRow { return WindowRow{0, time.Unix(1, 0), count, sum, final} }
	for name, c := range map[string]struct {
		output []WindowRow
		want   Differences
	}{
		"right":     {[]WindowRow{row(1, 1, false), row(2, 3, false), row(2, 3, true)}, Differences{}},
		"not final": {[]WindowRow{row(2, 3, false)}, Differences{Lost: 1}},
		"wrong sum": {[]WindowRow{row(2, 4, true)}, Differences{Wrong: 1}},
		"repeated":  {[]WindowRow{row(2, 3, true), row(2, 3, true)}, Differences{Repeated: 1}},
		"back":      {[]WindowRow{row(2, 3, false), row(1, 1, false), row(2, 3, true)}, Differences{WrongVersions: 1}},
	} {
		if got, _ := CompareWindows(time.Second, input, c.output); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

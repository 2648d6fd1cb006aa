package workload

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func TestTallyAcceptsOnlyTheExactOutput(t *testing.T) {
	w := Workload{Bytes: 100, Unmatched: true}.Sized(20)
	row := func(pair int) string { return string(w.appendRow(nil, 2*pair)) }
	var others []string // pair 9 is unmatched
	for pair := 1; pair < 9; pair++ {
		others = append(others, row(pair))
	}

	for _, test := range []struct {
		name string
		last []string
		want string
	}{
		{"exact, in any order", []string{row(0)}, ""},
		{"lost", nil, "lost row"},
		{"repeated", []string{row(0), row(0)}, "repeated row"},
		{"repeated in place of a lost one", []string{row(1)}, "repeated row"},
		{"wrong partner", []string{strings.Replace(row(0), "#100000001", "#100000003", 1)}, "wrong row"},
		{"wrong byte", []string{row(0)[:len(row(0))-len(`a"}`)] + `?"}`}, "wrong row"},
		{"of unmatched records", []string{row(0), row(9)}, "unexpected row"},
		{"of no record", []string{row(0), "{}"}, "unexpected row"},
	} {
		t.Run(test.name, func(t *testing.T) {
			tally := w.Rows()
			err := cmp.Or(tally.AddLines([]byte(strings.Join(slices.Concat(others, test.last), "\n"))), tally.Complete())
			if (err == nil) != (test.want == "") || err != nil && !strings.HasPrefix(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestRecordsComeOnceEachInTimeOrderAtTheStatedSize(t *testing.T) {
	for _, w := range Catalog {
		w = w.Sized(1000)
		order := slices.Collect(w.Order())
		if !slices.IsSortedFunc(order, func(a, b int) int { return cmp.Compare(w.time(a), w.time(b)) }) {
			t.Errorf("%s: the records are out of order", w)
		}
		slices.Sort(order)
		for i, n := range order {
			if size := len(w.AppendRecord(nil, n)); n != i || size != w.Bytes {
				t.Fatalf("%s: got record %d of %d bytes, want record %d of %d", w, n, size, i, w.Bytes)
			}
		}
	}
}

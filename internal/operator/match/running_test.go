package match

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// collectOneKey gives a join n records a side, all of one key, and returns its rows and how many records its folds took.
func collectOneKey(t *testing.T, compute string, n int, value func(i int) (at time.Duration, v string)) (rows []string, folded int) {
	join, err := joinfile.Parse([]byte("{name: j, shards: 1, key: k, match: collect, timeout: 10m, lateness: 1s, select: [x],\n" +
		"sources: {a: {time: at}, b: {time: at, compute: {w: v}}}, compute: {x: '" + compute + "'}}"))
	if err != nil {
		t.Fatal(err)
	}
	j, err := New(join, 0, func(o *operator.Outcome) bool {
		switch o.Kind {
		case operator.Row:
			row, _ := o.AppendRow(nil, math.MaxInt)
			rows = append(rows, string(row))
		case operator.DeadRow:
			rows = append(rows, o.Detail)
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)
	for i := range 2 * n {
		at, v := value(i)
		now := start.Add(time.Hour + time.Duration(i)*time.Second)
		j.Tick(now)
		j.Add(&record.Record{
			Position: record.Position{Seq: uint64(i + 1)}, Source: "ab"[i%2:][:1], Stored: now,
			Data: fmt.Appendf(nil, `{"k":1,"at":%d,"v":%s}`, start.Add(at).UnixMilli(), v),
		})
	}
	j.End()
	return rows, j.matcher.(*collect).hotKeys.folded
}

func TestAHotKeyOfCollectFoldsEachRecordOnce(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1500, 6000} {
		for _, step := range []time.Duration{time.Millisecond, time.Second} { // every row has all records, or the window slides
			rows, folded := collectOneKey(t, "sum(b, .v)", n, func(i int) (time.Duration, string) { return time.Duration(i/2) * step, "1" })
			if want := fmt.Sprintf(`{"x":%d}`, min(n, int(20*time.Minute/step)+1)); len(rows) != n || folded != n || rows[n/2] != want {
				t.Errorf("%d records a side, %s apart: %d rows such as %s, and %d records were folded", n, step, len(rows), rows[n/2], folded)
			}
		}
	}
}

func TestRunningValuesInCollectAgreeWithALoop(t *testing.T) {
	t.Parallel()
	const compute = `{s: sum(B, .w), a: avg(filter(B, .v != 3), .v), l: last(B).v, f: first(B).at, m: max(B, .v), n: len(B), all: all(B, .v != 999)}`
	for seed := range uint64(2) {
		play := func(array string) ([]string, int) {
			random := rand.New(rand.NewPCG(seed, 0))
			return collectOneKey(t, strings.ReplaceAll(compute, "B", array), 500, func(i int) (time.Duration, string) {
				at, v := time.Duration(i)*3*time.Second, fmt.Sprint(random.IntN(1000))
				if random.IntN(40) == 0 {
					at -= time.Duration(random.IntN(900)) * time.Second
				}
				if i == 201 {
					v = `"many"`
				}
				return at, v
			})
		}
		got, folded := play("b")
		want, unfolded := play("take(b, 9999)")
		if !slices.Equal(got, want) || folded == 0 || unfolded != 0 {
			t.Errorf("seed %d: with %d and %d records folded, got\n%s\nwant\n%s", seed, folded, unfolded, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

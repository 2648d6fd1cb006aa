package once_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// An event's n tells it from the others, and is its place in its source's files.
type event struct{ n, key, second int }

type query struct {
	match         string
	keepA, keepB  bool // unmatched: LEFT JOIN and RIGHT JOIN
	before, after int
}

// rows joins by looking at every pair.
func (q query) rows(as, bs []event) (rows []string) {
	row := func(a, b string) { rows = append(rows, fmt.Sprintf(`{"a":%s,"b":%s}`, a, b)) }
	bs = slices.SortedStableFunc(slices.Values(bs), func(x, y event) int { return cmp.Compare(x.second, y.second) })
	matched := map[event]bool{}
	for _, a := range as {
		var partners []string
		for _, b := range bs {
			if a.key == b.key && a.second-q.before <= b.second && b.second <= a.second+q.after {
				partners, matched[b] = append(partners, strconv.Itoa(b.n)), true
			}
		}
		switch {
		case len(partners) == 0 && !q.keepA:
		case q.match == "collect":
			partners = []string{"[" + strings.Join(partners, ",") + "]"}
		case len(partners) == 0:
			partners = []string{"null"}
		}
		for _, b := range partners {
			row(strconv.Itoa(a.n), b)
		}
	}
	for _, b := range bs {
		if q.keepB && !matched[b] {
			row("null", strconv.Itoa(b.n))
		}
	}
	return rows
}

// writeSource makes up one to three files, each in order, reversed or shuffled. A line
// has one event or, for each, an array of them.
func writeSource(t *testing.T, random *rand.Rand, source string, start int, each bool) (events []event, files []ingest.File) {
	for range 1 + random.IntN(3) {
		seconds := make([]int, random.IntN(150))
		for i := range seconds {
			seconds[i] = start + 10*random.IntN(300)
		}
		if order := random.IntN(4); order < 2 {
			if slices.Sort(seconds); order == 1 {
				slices.Reverse(seconds)
			}
		}
		var objects []string
		for _, second := range seconds {
			e := event{len(events), random.IntN(15), second}
			events, objects = append(events, e), append(objects, fmt.Sprintf(`{"n":%d,"k":%d,"t":%d}`, e.n, e.key, e.second))
		}
		var text []byte
		if each {
			for some := range slices.Chunk(objects, 1+random.IntN(20)) {
				text = fmt.Appendf(text, "{\"all\":[%s]}\n", strings.Join(some, ","))
			}
		} else {
			text = []byte(strings.Join(objects, "\n"))
		}
		path := filepath.Join(t.TempDir(), source+".jsonl")
		testkit.Must(t, os.WriteFile(path, text, 0o600))
		files = append(files, ingest.File{Source: source, Path: path})
	}
	return events, files
}

func TestShuffledFilesGiveTheRowsOfSQL(t *testing.T) {
	queries := []query{
		{match: "all"}, {match: "all", keepA: true}, {match: "all", keepB: true}, {match: "all", keepA: true, keepB: true},
		{match: "collect"}, {match: "collect", keepA: true},
	}
	starts := []int{1_700_000_000, 100_000_000, 4_000_000_000} // 2023, 1973 and 2096
	for seed := range 2 * len(queries) * len(starts) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, q, start := rand.New(rand.NewPCG(uint64(seed), 0)), queries[seed%len(queries)], starts[seed/len(queries)%len(starts)]
			q.before, q.after = 10*random.IntN(20), 10*random.IntN(20)
			each, ofB := seed >= len(queries)*len(starts), ""
			if each {
				ofB = "each: all as e, compute: {n: e.n, k: e.k, t: e.t},"
			}
			join := testkit.Spec(t, fmt.Sprintf(`{name: j, key: k, match: %s, lateness: %ds, select: ["a:n as a", "b:n as b"], sources: {
				a: {time: t, optional: %t}, b: {%s time: t, optional: %t, before: %ds, after: %ds}}}`,
				q.match, 30*random.IntN(2), q.keepB, ofB, q.keepA, q.before, q.after))
			as, aFiles := writeSource(t, random, "a", start, false)
			bs, bFiles := writeSource(t, random, "b", start, each)

			merger, err := ingest.Open(t.Context(), ingest.Config{Spec: join, Files: append(bFiles, aFiles...), Trial: true, Messages: t.Output()})
			testkit.Must(t, err)
			defer merger.Close()
			testkit.Must(t, merger.Sort(t.Context()))
			var out bytes.Buffer
			_, err = once.Run(t.Context(), once.Config{Spec: join, Input: merger, Rows: &out})
			testkit.Must(t, err)

			got, want := slices.Sorted(strings.FieldsSeq(out.String())), slices.Sorted(slices.Values(q.rows(as, bs)))
			if !slices.Equal(got, want) {
				t.Errorf("%+v gave %d rows, want %d:\n%.500s\n%.500s", q, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
			}
		})
	}
}

package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestSorterIsStableThroughItsTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	s := startSorter(t.Context(), 50, scratchDir(dir))
	defer s.close()

	type placed struct {
		place int
		entry
	}
	var want []placed
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		size := []int{1, pieceData - 1, pieceData, pieceData + 1, 60 * pieceData}[random.IntN(5)]
		p := placed{random.IntN(3), entry{time: []int64{undated, -1, 0, 1, 1 << 62}[random.IntN(5)], line: i / 10, data: fmt.Appendf(nil, "%*d", size, i)}}
		want = append(want, p)
		testkit.Must(t, s.add(p.place, p.entry))
	}
	s.seal()
	slices.SortStableFunc(want, func(a, b placed) int { return cmp.Or(cmp.Compare(a.time, b.time), a.place-b.place) })
	for i, w := range want {
		place, got, err := s.next()
		if err != nil || place != w.place || got.time != w.time || got.line != w.line || !slices.Equal(got.data, w.data) {
			t.Fatalf("entry %d is %s of file %d, want %s of file %d: %v", i, strings.TrimSpace(string(got.data)), place, strings.TrimSpace(string(w.data)), w.place, err)
		}
		if left, _ := os.ReadDir(dir); i == 0 && len(left) > 0 {
			t.Errorf("a killed process would leave %s behind", left[0].Name())
		}
	}
	if _, _, err := s.next(); !errors.Is(err, io.EOF) {
		t.Errorf("after the last entry: %v", err)
	}
}

// fill adds entries until the sorter fails.
func fill(s *sorter) (err error) {
	for i := 0; i < 10_000 && err == nil; i++ {
		err = s.add(0, entry{data: []byte("{}")})
	}
	return err
}

func TestSorterNamesAnUnusableDirectory(t *testing.T) {
	for _, dir := range []string{filepath.Join(t.TempDir(), "missing"), os.DevNull} {
		s := startSorter(t.Context(), 10, scratchDir(dir))
		err := fill(s)
		s.close()
		for _, want := range []string{dir, "set --spill-dir", "--no-sort"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
	}
}

func TestSorterStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := startSorter(ctx, 10, "")
	defer s.close()
	testkit.Must(t, fill(s))
	cancel()
	if err := fill(s); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

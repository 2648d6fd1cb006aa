package window_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

const seldomFile = "sources: {a: {time: at}}\nkey: k\nlateness: 0s\nidle: 10s\nkeep: 3m\nwindow: "

func TestKeysWithOnlyClosedWindowsTakeLittleMemoryUntilTheyAreForgotten(t *testing.T) {
	t.Parallel()
	const keys = 500
	s := start(t, cold.None, seldomFile+"1s")
	for key := range keys {
		s.add("a", fmt.Sprintf(`{"k":%d,"at":%d}`, key, 1_700_000_000+key))
	}
	if size := s.HotSize(); size > keys*180 {
		t.Errorf("a key takes %d bytes", size/keys)
	}
	s.wait(time.Hour)
	if s.wait(time.Hour); len(s.take()) != keys || s.HotSize() != 0 || s.Size() != 0 {
		t.Errorf("%d bytes are left, and %d of them in memory", s.Size(), s.HotSize())
	}
}

func TestWhatIsDormantDecidesNothing(t *testing.T) {
	t.Parallel()
	for seed, shape := range []string{"2s", "{gap: 2s}"} {
		play := func(dormant bool) []string {
			s, random := start(t, cold.None, seldomFile+shape), rand.New(rand.NewPCG(uint64(seed), 0))
			if !dormant {
				s.ForbidDormant()
			}
			for i := range 400 {
				s.wait(time.Second)
				s.add("a", fmt.Sprintf(`{"k":%d,"at":%d}`, random.IntN(40), 1_700_000_000+i-random.IntN(1<<random.IntN(10))))
				if s.outcomes = append(s.outcomes, fmt.Sprint(s.Size())); dormant && i == 250 {
					s.restart()
					must(t, s.Reconfigure(parse(t, seldomFile+shape)))
				}
			}
			return s.outcomes
		}
		got, want := play(true), play(false)
		if !slices.Equal(got, want) || !strings.Contains(fmt.Sprint(got), "dead late") {
			t.Errorf("%s: got\n%q\nwant\n%q", shape, got, want)
		}
	}
}

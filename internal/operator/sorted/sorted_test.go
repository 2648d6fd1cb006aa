package sorted_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// The keys grow past several blocks, and then shrink.
func TestMapIsASortedMapForEachKey(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]cold.Store{"none": cold.None, "spilling": spilltest.Tiny(t)} {
		random, m := rand.New(rand.NewPCG(1, 2)), sorted.NewMap(store.Space("test"))
		want := map[string]map[string]string{"p": {}, "q": {}}
		for step := range 12_000 {
			key, sub := string("pq"[random.IntN(2)]), fmt.Sprint(random.IntN(1000))
			if _, had := want[key][sub]; (step < 6000) == (random.IntN(20) > 0) {
				want[key][sub] = fmt.Sprint(step)
				m.Put([]byte(key), []byte(sub), []byte(want[key][sub]))
			} else if delete(want[key], sub); m.Delete([]byte(key), []byte(sub)) != had {
				t.Fatalf("%s, step %d: Delete does not return %t", name, step, had)
			}
			if step%700 == 0 {
				store.Fit(m)
			}
			if step%1000 != 999 {
				continue
			}
			var got, expected []string
			for e := range m.Of([]byte(key)) {
				got = append(got, string(e.Sub), string(e.Value))
			}
			for _, sub := range slices.Sorted(maps.Keys(want[key])) {
				expected = append(expected, sub, want[key][sub])
			}
			if !slices.Equal(got, expected) || m.Len() != len(want["p"])+len(want["q"]) {
				t.Fatalf("%s, step %d: %d entries, and key %s has\n%q, want\n%q", name, step, m.Len(), key, got, expected)
			}
		}
	}
}

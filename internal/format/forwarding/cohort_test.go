package forwarding_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

func TestCohortsShareNoKey(t *testing.T) {
	const packs, rows = 1000, 10
	for keys, most := range map[int]int{5: packs, 1000: packs / 2, 1 << 30: 3} {
		random, cohorts := rand.New(rand.NewPCG(uint64(keys), 0)), forwarding.NewCohorts(8)
		packOf := map[string]map[int]int{} // by cohort and key
		for pack := range packs {
			var drawn [rows]int
			for i := range drawn {
				drawn[i] = random.IntN(keys)
				cohorts.Add([]byte(strconv.Itoa(drawn[i])))
			}
			name := cohorts.Take()
			if packOf[name] == nil {
				packOf[name] = map[int]int{}
			}
			for _, key := range drawn {
				if other, has := packOf[name][key]; has && other != pack {
					t.Fatalf("of %d keys, packs %d and %d both have %d, and cohort %s", keys, other, pack, key, name)
				}
				packOf[name][key] = pack
			}
		}
		if len(packOf) > most || len(packOf) < 3 {
			t.Errorf("%d keys give %d cohorts, want 3 to %d", keys, len(packOf), most)
		}
	}
}

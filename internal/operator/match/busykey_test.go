package match_test

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// TestAPickLeavesMostOfABusyKeyInTheColdPart has one key with a record every 10 ms, some of them out of order. If each
// record brought back the others, such keys would go to the disk and back without end.
func TestAPickLeavesMostOfABusyKeyInTheColdPart(t *testing.T) {
	t.Parallel()
	const records, spillEvery = 1200, 60
	for _, pick := range []string{"first", "last", "nearest"} {
		t.Run(pick, func(t *testing.T) {
			t.Parallel()
			file := "name: j\nshards: 1\nkey: k\nmatch: all\ntimeout: 3s\nlateness: 4s\nselect: ['a:t as a', 'b:t as b']\n" +
				"sources: {a: {time: t}, b: {time: t, pick: " + pick + "}}"
			whole, spilling := newTimedShard(t, file, cold.None), newTimedShard(t, file, spilltest.Never(t))
			random := rand.New(rand.NewPCG(1, 0))
			for n := range records {
				at, source := time.Duration(n)*10*time.Millisecond, []string{"a", "b", "b"}[random.IntN(3)]
				dated := at - time.Duration(random.IntN(2)*random.IntN(3000))*time.Millisecond
				whole.add(source, 0, at, dated)
				if spilling.add(source, 0, at, dated); n%spillEvery > 0 {
					continue
				}
				// The first anchor to close has to mark all the losers in its window.
				if hot, all := spilling.core.HotSize(), whole.core.HotSize(); n > records*3/4 && hot > all/2 {
					t.Errorf("after %d records, %d bytes of %d are in memory", n, hot, all)
				}
				spilling.core.Spill()
			}
			whole.core.End()
			spilling.core.End()
			if len(whole.tally) < records/4 || !reflect.DeepEqual(spilling.tally, whole.tally) {
				t.Errorf("got %v, want %v", spilling.tally, whole.tally)
			}
		})
	}
}

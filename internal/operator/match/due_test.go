package match_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
)

// A core that is told each millisecond knows every outcome's time to within that.
func TestOutcomesHaveTheSameTimesHoweverRareTheTicks(t *testing.T) {
	const timed = "idle: 30ms\nlateness: 5ms\nsources: {a: {time: t}, b: {time: t, optional: true}}\n"
	for _, settings := range []string{"retries: 1\nsources: {a: , b: {optional: true}}\n", "retries: 1\n" + timed, "match: collect\n" + timed, "match: all\n" + timed} {
		for seed := range uint64(10) {
			run := func(ticks bool) (outcomes []string) {
				random, now := rand.New(rand.NewPCG(seed, 0)), epoch
				core := newCore(t, "name: x\nshards: 1\nkey: id\ntimeout: 20ms\n"+settings, func(o *operator.Outcome) bool {
					if late := now.Sub(o.Time()); late < 0 || ticks && late >= time.Millisecond {
						t.Errorf("%q, seed %d: an outcome at %v has the time %v", settings, seed, now, o.Time())
					}
					outcomes = append(outcomes, fmt.Sprint(o.Kind, o.Members[0].Seq, o.Time().Sub(epoch)))
					return true
				})
				for seq := range 60 {
					for range random.IntN(10) * random.IntN(10) {
						if now = now.Add(time.Millisecond); ticks {
							core.Tick(now)
						}
					}
					core.Tick(now)
					own := now.UnixMilli() - random.Int64N(60)
					core.Add(newRecord(seq, string("ab"[random.IntN(2)]), fmt.Sprintf(`{"id":%d,"t":%d}`, random.IntN(8), own)))
				}
				return outcomes
			}
			if rare, often := run(false), run(true); len(often) == 0 || !slices.Equal(rare, often) {
				t.Errorf("%q, seed %d: with rare ticks\n%v\nand with many\n%v", settings, seed, rare, often)
			}
		}
	}
}

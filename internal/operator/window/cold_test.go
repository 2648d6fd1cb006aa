package window_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

// everyPart has all that can spill: windows, what dedupe remembers, a table, and the rows that wait for it.
const everyPart = `
sources: {a: {compute: {twice: v * 2, age: time(at)}, dedupe: {by: id, within: 1h}}}
tables: {names: {key: id, by: k, wait: 40s}}
key: k
compute:
  total: sum(a, .twice)
select: [k, names:name, $window.start, total, a:id]
window: `

var shapes = []string{"10s", "{size: 20s, every: 5s, updates: 2s}", "{gap: 8s}"}

// step is one record, and the pause before it.
type step struct {
	pause             time.Duration
	source, key, data string
}

func history(seed uint64, keys int) (steps []step) {
	random := rand.New(rand.NewPCG(seed, 0))
	for id := range 80 {
		s := step{pause: time.Duration(random.IntN(4)) * time.Second, source: "a", key: fmt.Sprint(random.IntN(keys))}
		s.data = fmt.Sprintf(`{"k":%s,"id":%d,"v":%d,"at":1}`, s.key, id, random.IntN(100))
		switch draw := random.IntN(8); {
		case draw == 0:
			s.source, s.data = "names", fmt.Sprintf(`{"id":%s,"name":"n%d"}`, s.key, id)
		case draw == 1 && id > 0:
			s = steps[random.IntN(id)]
		}
		steps = append(steps, s)
	}
	return steps
}

func TestWhatIsColdDecidesNothing(t *testing.T) {
	t.Parallel()
	for seed, shape := range shapes {
		play := func(store cold.Store, upsetEvery int) []string {
			s := start(t, store, everyPart+shape)
			s.watch = func(o *operator.Outcome) {
				s.outcomes = append(s.outcomes, fmt.Sprint(o.Kind, o.Key(), o.Window, o.Time(), o.Earliest()))
			}
			for i, step := range history(uint64(seed), 8) {
				s.wait(step.pause)
				if s.add(step.source, step.data); i%upsetEvery == upsetEvery-1 {
					s.restart()
					must(t, s.Reconfigure(parse(t, everyPart+shape)))
				}
			}
			s.End()
			must(t, s.store.Err())
			return s.outcomes
		}
		want := play(cold.None, 1000)
		for _, kind := range []string{"repeated", "dead row not_found", `"name":"n`} {
			if !strings.Contains(fmt.Sprint(want), kind) {
				t.Errorf("%s: the history has no outcome with %s", shape, kind)
			}
		}
		for name, store := range map[string]cold.Store{"no": cold.None, "a tiny": spilltest.Tiny(t), "a random": spilltest.Random(t, uint64(seed))} {
			if got := play(store, 17); !slices.Equal(got, want) {
				t.Errorf("%s: %s cold part gave\n%q\nwant\n%q", shape, name, got, want)
			}
		}
	}
}

package match_test

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
	"github.com/jetjoin/jetjoin/internal/version"
)

// The cold part may fail in the middle of any step. What is decided then is void, but the step must end.
func TestHistoriesEndAfterTheColdPartHasFailed(t *testing.T) {
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			for seed := range 4 * coldHistories() {
				s := rapid.Custom(func(t *rapid.T) scenario { return drawScenario(t, scope{match: mode, timed: seed%2 == 0, picks: true}) }).Example(seed)
				s.Rules = version.Newest
				store := spilltest.Random(t, uint64(seed))
				p := newColdPlayer(t, s, store)
				failAt := rand.New(rand.NewPCG(uint64(seed), 0)).IntN(len(s.Steps) + 1)
				for i, step := range s.Steps {
					if i == failAt {
						store.Fail(spilltest.ErrStaged)
					}
					p.play(i, step)
				}
				p.core.End()
			}
		})
	}
}

//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// noFencing has the server store a commit whatever the shard's mark is by now.
var noFencing = patch{"internal/store/output.go", "jetstream.ExpectedLastSubjSeqHeader:", `"Unchecked":`}

// runUnfenced proves that the fault run can see a stale owner's commit. A thawed
// worker sometimes learns of its successor first, so it may take several rounds.
func runUnfenced(ctx context.Context, seed uint64) error {
	return withWorker(ctx, []patch{noFencing}, func(p program) error {
		return catchRepeats(ctx, p, round{modes[0], threeServers, 20_000, series{longFreeze, longFreeze}}, seed, "a worker without fencing")
	})
}

// runTorn proves that the fault run can see the rows of a torn commit, which the
// release stores again.
func runTorn(ctx context.Context, seed uint64) error {
	return withRelease(ctx, func(p program) error {
		return catchRepeats(ctx, p, round{modes[0], oneTight, 6000, series{tornCommit}}, seed, "the release on a full store")
	})
}

// catchRepeats succeeds only if the checker finds that a round's output repeats itself.
func catchRepeats(ctx context.Context, p program, r round, seed uint64, culprit string) error {
	const tries = 5
	fmt.Println("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range tries {
		found, err := r.play(ctx, p, random.Uint64(), func(check.Differences) bool { return true })
		switch {
		case found.Repeated > 0:
			fmt.Printf("the checker catches %s, as it should\n", culprit)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil: // such a worker may also wreck a shard, but that is not the checker's doing
			fmt.Println(" ", err)
		}
	}
	return fmt.Errorf("the checker found nothing repeated by %s, so the fault run proves nothing about it", culprit)
}

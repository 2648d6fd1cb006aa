//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// faultRun shares faults and records among a round for each mode.
type faultRun struct {
	faults, records, pack int
	seed                  uint64
	modes                 []string
	only                  string
	duration              time.Duration
}

func (f *faultRun) run(ctx context.Context) error {
	modes, err := pickModes(f.modes, f.pack)
	if err != nil {
		return err
	}
	kinds, err := newDeck(f.only)
	if err != nil {
		return err
	}
	if f.faults < 0 || f.records < 1 {
		return errors.New("--faults may not be negative, and --records must be at least 1")
	}
	return withWorker(ctx, nil, func(p program) error {
		for start, seed := time.Now(), f.seed; ; seed++ {
			if err := f.pass(ctx, p, modes, kinds, seed); err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			if time.Since(start) >= f.duration {
				return nil
			}
		}
	})
}

func (f *faultRun) pass(ctx context.Context, p program, modes []mode, kinds deck, seed uint64) error {
	fmt.Println("seed", seed)
	start, random := time.Now(), rand.New(rand.NewPCG(seed, 0))
	dealt, n := kinds.deal(f.faults, random), len(modes)
	for i, m := range modes {
		r := round{m, threeServers, (f.records + n - 1) / n, series(dealt[len(dealt)*i/n : len(dealt)*(i+1)/n])}
		if _, err := r.play(ctx, p, random, check.Differences.None); err != nil {
			return fmt.Errorf("mode %s: %w", m.name, err)
		}
	}
	fmt.Printf("%d faults over %d records in %v: nothing lost, nothing repeated, no false timeout\n",
		f.faults, f.records, time.Since(start).Round(time.Second))
	return nil
}

// noFencing has the server store a commit whatever the shard's mark is by now.
var noFencing = patch{"internal/store/output.go", "jetstream.ExpectedLastSubjSeqHeader:", `"Unchecked":`}

// runUnfenced proves that the fault run can fail. A thawed worker sometimes
// learns of its successor before it commits, so it may take several rounds.
func runUnfenced(ctx context.Context, seed uint64) error {
	const rounds = 5
	fmt.Println("seed", seed)
	r, random := round{modes[0], threeServers, 20_000, series{longFreeze, longFreeze}}, rand.New(rand.NewPCG(seed, 0))
	return withWorker(ctx, []patch{noFencing}, func(p program) error {
		for range rounds {
			found, err := r.play(ctx, p, random, func(check.Differences) bool { return true })
			switch {
			case found.Repeated > 0:
				fmt.Println("without fencing the checker fails, as it should")
				return nil
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil: // such a worker may also wreck a shard, but that is not the checker's doing
				fmt.Println(" ", err)
			}
		}
		return errors.New("the checker found nothing repeated without fencing, so the fault run proves nothing about it")
	})
}

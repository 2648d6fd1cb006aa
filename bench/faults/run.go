//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// faultRun shares faults and records among rounds of each mode, on each site.
type faultRun struct {
	faults, records, pack int
	seed                  uint64
	modes                 []string
	only, site            string
	release               bool
	duration              time.Duration
}

func (f *faultRun) run(ctx context.Context) error {
	rounds, err := f.plan(f.seed)
	if err != nil {
		return err
	}
	passes := func(p program) error {
		for start, seed := time.Now(), f.seed; ; {
			if err := pass(ctx, p, rounds, seed); err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			seed++
			if rounds, err = f.plan(seed); err != nil || time.Since(start) >= f.duration {
				return err
			}
		}
	}
	if f.release {
		return withRelease(ctx, passes)
	}
	return withWorker(ctx, nil, passes)
}

// plan returns the rounds that the flags and a seed call for.
func (f *faultRun) plan(seed uint64) ([]round, error) {
	modes, err := pickModes(f.modes, f.pack)
	if err != nil {
		return nil, err
	}
	if f.faults < 0 || f.records < 1 {
		return nil, errors.New("--faults may not be negative, and --records must be at least 1")
	}
	random := rand.New(rand.NewPCG(seed, 0))
	places := slices.DeleteFunc(venues(modes, 1+(f.faults-1)/faultsPerTour, random), func(v venue) bool {
		return f.site != "" && v.site.name != f.site
	})
	kinds := everyKind.filter(func(kind fault) bool {
		return strings.Contains(kind.name, f.only) && slices.ContainsFunc(places, func(v venue) bool { return v.allows(kind) })
	})
	if len(kinds) == 0 {
		return nil, errors.New("no kind of fault fits --only, --site and --mode together: leave one out")
	}
	return schedule(places, kinds.deal(cmp.Or(f.faults, len(kinds)), random), f.records), nil
}

// pass plays the rounds on tight sites beside the others: they have little load,
// and spend their time waiting.
func pass(ctx context.Context, p program, rounds []round, seed uint64) error {
	fmt.Println("seed", seed)
	start := time.Now()
	lanes, ctx := errgroup.WithContext(ctx)
	for _, tight := range []bool{false, true} {
		lanes.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 1))
			for _, r := range rounds {
				if own := random.Uint64(); r.site.tight == tight {
					if _, err := r.play(ctx, p, own, check.Differences.None); err != nil {
						return fmt.Errorf("%s: %w", r, err)
					}
				}
			}
			return nil
		})
	}
	if err := lanes.Wait(); err != nil {
		return err
	}
	fmt.Printf("%d rounds in %v: nothing lost, nothing repeated, no false timeout\n", len(rounds), time.Since(start).Round(time.Second))
	return nil
}

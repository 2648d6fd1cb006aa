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
	plain := slices.DeleteFunc(slices.Clone(modes), func(m mode) bool { return m.trial != nil })
	rounds := f.planPlain(plain, random)
	if !f.release { // which has none of this
		rounds = append(rounds, f.planPipelines(slices.DeleteFunc(modes, func(m mode) bool { return m.trial == nil }), random)...)
	}
	if len(rounds) == 0 {
		return nil, errors.New("no kind of fault fits --only, --site, --mode and --release together: leave one out")
	}
	return rounds, nil
}

func (f *faultRun) planPlain(modes []mode, random *rand.Rand) []round {
	places := slices.DeleteFunc(venues(modes, 1+(f.faults-1)/faultsPerTour, random), func(v venue) bool { return !f.visits(v.site) })
	kinds := everyKind.filter(func(kind fault) bool {
		return f.wants(kind) && slices.ContainsFunc(places, func(v venue) bool { return v.allows(kind) })
	})
	if len(kinds) == 0 {
		return nil
	}
	return schedule(places, kinds.deal(cmp.Or(f.faults, len(kinds)), random), f.records)
}

// planPipelines gives each a round with an outage or its own faults, and a twentieth as many other faults as the run has.
func (f *faultRun) planPipelines(modes []mode, random *rand.Rand) (rounds []round) {
	const perSecond, fewest = 2000, 2
	sites := slices.DeleteFunc([]site{threeServers, oneServer, leafNode}, func(s site) bool { return !f.visits(s) })
	if len(sites) == 0 {
		return nil
	}
	first := random.IntN(len(sites))
	var places []venue
	for i, m := range modes {
		own := slices.DeleteFunc(slices.Clone(m.sites), func(s site) bool { return !f.visits(s) })
		if len(own) == 0 {
			own = []site{sites[(first+i)%len(sites)]}
		}
		for _, s := range own {
			places = append(places, venue{mode: m, site: s})
		}
	}
	for _, v := range places {
		own, others := v.mode.faults, f.faults/20
		if len(own) == 0 {
			own, others = deck{outage}, max(others, fewest)
		}
		if kinds := everyKind.filter(func(kind fault) bool { return f.wants(kind) && v.allows(kind) }); len(kinds) > 0 {
			v.faults = kinds.deal(others, random)
		}
		for _, kind := range own.filter(f.wants) {
			v.faults = slices.Insert(v.faults, random.IntN(len(v.faults)+1), kind)
		}
		if len(v.faults) > 0 {
			rounds = append(rounds, round{v.mode, v.site, int(v.faults.planned().Seconds() * perSecond), v.faults})
		}
	}
	return rounds
}

func (f *faultRun) visits(s site) bool { return f.site == "" || f.site == s.name }

func (f *faultRun) wants(kind fault) bool { return strings.Contains(kind.name, f.only) }

// lane is the rounds that are played one after another. Those on tight sites and the
// pipelines have little load and spend their time waiting, so they go beside the others.
type lane struct{ tight, pipeline, ownFaults bool }

func (r round) lane() lane { return lane{r.site.tight, r.mode.trial != nil, len(r.mode.faults) > 0} }

func pass(ctx context.Context, p program, rounds []round, seed uint64) error {
	fmt.Println("seed", seed)
	start := time.Now()
	lanes, ctx := errgroup.WithContext(ctx)
	for _, l := range []lane{{}, {tight: true}, {pipeline: true}, {pipeline: true, ownFaults: true}} {
		lanes.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 1))
			for _, r := range rounds {
				if own := random.Uint64(); r.lane() == l {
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
	fmt.Printf("%d rounds in %v: nothing lost, nothing repeated, no false timeout or miss, no wrong version\n", len(rounds), time.Since(start).Round(time.Second))
	return nil
}

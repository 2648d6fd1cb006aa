//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// runUpgrade replaces the workers of the latest release by this source's, under load.
func runUpgrade(ctx context.Context, seed uint64, only []string) error {
	picked, err := pickModes(only, 0)
	if err != nil {
		return err
	}
	fmt.Println("seed", seed)
	return withRelease(ctx, func(release program) error {
		return withWorker(ctx, nil, func(main program) error {
			start := time.Now()
			for _, m := range picked {
				r := round{m, oneServer, 20_000, upgrade{release, main}}
				if m.name == "from" { // it has the most leases, which a replica may know late
					r.site = threeServers
				}
				// The release takes a pack apart if the subject has a field, which would hide that it had read one.
				r.mode.file = strings.Replace(m.file, subjectWithField, subjectWithoutField, 1)
				if _, err := r.play(ctx, release, seed, check.Differences.None); err != nil {
					return fmt.Errorf("seed %d: %s: %w", seed, r, err)
				}
			}
			fmt.Printf("upgraded in %v: nothing lost, nothing repeated\n", time.Since(start).Round(time.Second))
			return nil
		})
	})
}

// fleetToUpgrade is enough workers for the release to run beside one of this source, and beside two.
const fleetToUpgrade = 3

// upgrade is the script of a fleet whose workers are replaced one at a time.
type upgrade struct{ release, main program }

func (upgrade) founds() bool { return true }

func (upgrade) planned() time.Duration { return 10 * time.Second }

func (u upgrade) perform(ctx context.Context, r *rig, random *rand.Rand, announce func(string)) error {
	s := stage{r, ctx}
	announce("the release begins the join")
	if err := s.crew.scale(ctx, fleetToUpgrade); err != nil {
		return err
	}
	for _, w := range s.crew.workers {
		if err := s.crew.awaitStart(ctx, w); err != nil {
			return err
		}
	}
	if err := s.awaitRows(); err != nil {
		return err
	}
	for _, old := range s.running(u.release) {
		if random.IntN(2) == 0 {
			announce(old.id + " is killed and replaced")
			s.crew.kill(old)
		} else {
			announce(old.id + " hands over and is replaced")
			if err := s.crew.dismiss(ctx, old); err != nil {
				return err
			}
		}
		if err := cmp.Or(s.add(u.main), s.awaitRows()); err != nil {
			return err
		}
	}
	return s.awaitUpgraded()
}

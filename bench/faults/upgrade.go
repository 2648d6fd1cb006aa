//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// runUpgrade takes joins that the release began through an upgrade, a rollback,
// and a change of rules.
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
				if m.mirrored {
					return errors.New("the release times out falsely on a mirror: choose another mode")
				}
				r := round{m, oneServer, 30_000, upgrade{release, main}}
				if m.name == "from" { // it has the most leases, which a replica may know late
					r.site = threeServers
				}
				if _, err := r.play(ctx, release, seed, check.Differences.None); err != nil {
					return fmt.Errorf("seed %d: %s: %w", seed, r, err)
				}
			}
			fmt.Printf("upgraded, rolled back and raised in %v: nothing lost, nothing repeated\n", time.Since(start).Round(time.Second))
			return nil
		})
	})
}

// upgrade is the script of a fleet that changes between two programs.
type upgrade struct{ release, main program }

func (upgrade) founds() bool { return true }

func (upgrade) planned() time.Duration { return 20 * time.Second }

func (u upgrade) perform(ctx context.Context, r *rig, _ *rand.Rand, announce func(string)) error {
	s := stage{r, ctx}
	release, main, both := []program{u.release}, []program{u.main}, []program{u.release, u.main}
	phases := []struct {
		name string
		act  func() error
		// Afterwards these programs have all the work, by these rules.
		working []program
		rules   format.Version
	}{
		{"the release begins the join", func() error { return nil }, release, format.First},
		{"main takes over its killed shards", func() error { return s.supplant(u.release, u.main) }, main, format.First},
		{"both share one fleet", func() error { return s.add(u.release) }, both, format.First},
		{"the release takes the shards back", func() error { s.killAll(u.main); return nil }, release, format.First},
		{"apply --yes waits for the release", func() error { return s.applyTooSoon(u) }, both, format.First},
		{"the release leaves, and the rules rise", func() error { return s.dismissAll(u.release) }, main, format.Newest},
		{"a stray release grabs every lease, and main takes them back", func() error { return s.yieldToStray(u) }, main, format.Newest},
		{"main's workers go while the stray looks on", func() error { return s.raceStray(u) }, main, format.Newest},
	}
	for _, phase := range phases {
		announce(phase.name)
		err := phase.act()
		if err == nil {
			err = s.awaitRows(phase.working, phase.rules)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", phase.name, err)
		}
	}
	return nil
}

// applyTooSoon asks for the newest rules while the release lives, and gives them
// longer than a lease to rise wrongly.
func (s stage) applyTooSoon(u upgrade) error {
	apply := exec.CommandContext(s.ctx, u.main.path, "apply", "-c", s.crew.joinFile(), "-s", s.direct(), "--yes")
	if output, err := apply.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", apply, err, output)
	}
	if err := s.add(u.main); err != nil {
		return err
	}
	sleep(s.ctx, fleet.LeaseTime)
	return s.awaitWanted(s.running(u.release)[0])
}

// yieldToStray leaves a worker of the release alone with the join, so that it is
// sure to get the leases, and then brings main back.
func (s stage) yieldToStray(u upgrade) error {
	if err := s.supplant(u.main, u.release); err != nil {
		return err
	}
	if err := s.awaitSeized(s.running(u.release)[0]); err != nil {
		return err
	}
	if err := s.add(u.main); err != nil {
		return err
	}
	return s.add(u.main)
}

// raceStray frees leases that both the stray and an able worker want: first those
// of a worker that is killed, and then those of one that hands over.
func (s stage) raceStray(u upgrade) error {
	first := s.running(u.main)
	s.crew.kill(first[0])
	if err := s.add(u.main); err != nil {
		return err
	}
	if err := s.awaitRows([]program{u.main}, format.Newest); err != nil {
		return err
	}
	return s.crew.dismiss(s.ctx, first[1])
}

//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// round is one join on fresh servers, under load while a script runs, and then checked.
type round struct {
	mode mode
	site site
	// records are the least that it feeds: the load lasts as long as the script.
	records int
	script  script
}

// script is what befalls a join while its load flows.
type script interface {
	// planned is about how long it takes.
	planned() time.Duration
	// founds says that a worker creates the join, and not the rig.
	founds() bool
	perform(context.Context, *rig, *rand.Rand) error
}

// play returns an error for anything but the differences that accept accepts.
func (r round) play(ctx context.Context, p program, random *rand.Rand, accept func(check.Differences) bool) (found check.Differences, _ error) {
	fmt.Printf("%s on %s, %d to a message\n", r.mode.name, r.site.name, r.mode.pack)
	input := &load{mode: r.mode, random: rand.New(rand.NewPCG(random.Uint64(), 0))}
	set := setup{program: p, site: r.site, records: r.records, settings: r.mode.file, pack: r.mode.pack, outputPack: r.mode.pack, founded: r.script.founds()}
	err := withRig(ctx, set, func(rig *rig) error {
		if err := r.underLoad(ctx, rig, input, random); err != nil {
			return err
		}
		// A join that does not settle is judged too: that says what it has lost.
		unsettled := rig.await(ctx, "every record is settled", func(report *status.Report) bool {
			return read(report.Totals) >= len(input.records) && report.Waiting == 0
		})
		err := rig.crew.scale(ctx, 0)
		if err == nil {
			found, err = r.judge(ctx, rig, input.records)
		}
		if err == nil && !accept(found) {
			err = errors.New("the output differs from what the input calls for")
		}
		return errors.Join(unsettled, err)
	})
	return found, err
}

func (r round) underLoad(ctx context.Context, rig *rig, input *load, random *rand.Rand) error {
	group, ctx := errgroup.WithContext(ctx)
	over := make(chan struct{})
	group.Go(func() error { return rig.flow.run(ctx, input, r.records, r.script.planned(), over) })
	group.Go(func() error {
		defer close(over)
		return r.script.perform(ctx, rig, random)
	})
	return group.Wait()
}

func (r round) judge(ctx context.Context, rig *rig, input []check.Record) (check.Differences, error) {
	stored, err := rig.readInput(ctx, input, r.mode.timed)
	if err != nil {
		return check.Differences{}, err
	}
	output, err := rig.readOutput(ctx)
	if err != nil {
		return check.Differences{}, err
	}
	found, examples := r.mode.rules.Compare(stored, output)
	var partial, dead int
	for _, o := range output {
		if o.Reason != "" {
			dead++
		} else if o.Partial {
			partial++
		}
	}
	fmt.Printf("  %d records gave %d rows (%d with nulls) and %d dead letters: %v\n", len(input), len(output)-dead, partial, dead, found)
	for _, example := range examples {
		fmt.Println("   ", example)
	}
	return found, nil
}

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
	perform(ctx context.Context, r *rig, random *rand.Rand, announce func(event string)) error
}

func (r round) String() string { return r.mode.name + " on " + r.site.name }

// say names the round on each line, because two may run at once.
func (r round) say(format string, args ...any) {
	fmt.Printf("%-34s%s\n", r, fmt.Sprintf(format, args...))
}

// play returns an error for anything but the differences that accept accepts.
func (r round) play(ctx context.Context, p program, seed uint64, accept func(check.Differences) bool) (found check.Differences, _ error) {
	input := &load{mode: r.mode, random: rand.New(rand.NewPCG(seed, 0))}
	set := setup{program: p, site: r.site, records: r.records, settings: r.mode.file, pack: r.mode.pack, outputPack: r.mode.pack, founded: r.script.founds()}
	err := withRig(ctx, set, func(rig *rig) error {
		if err := r.underLoad(ctx, rig, input, rand.New(rand.NewPCG(seed, 1))); err != nil {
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
	start, over := time.Now(), make(chan struct{})
	announce := func(event string) {
		r.say("%5.1fs %8d fed  %s", time.Since(start).Seconds(), rig.flow.stored.Load(), event)
	}
	group.Go(func() error { return rig.flow.run(ctx, input, r.records, r.script.planned(), over) })
	group.Go(func() error {
		defer close(over)
		return r.script.perform(ctx, rig, random, announce)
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
	r.say("%d records, %d to a message, gave %d rows (%d with nulls) and %d dead letters: %v", len(input), r.mode.pack, len(output)-dead, partial, dead, found)
	for _, example := range examples {
		r.say("  %s", example)
	}
	return found, nil
}

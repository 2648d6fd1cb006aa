//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// The load runs for a while before each fault, and for the rest of calm after it.
const calm = 600 * time.Millisecond

// round is one join on a fresh cluster, under load and faults, and then checked.
type round struct {
	mode    mode
	records int
	faults  []fault
	random  *rand.Rand
}

// play returns an error for anything but the differences that accept accepts.
func (r round) play(ctx context.Context, program string, accept func(check.Differences) bool) (found check.Differences, _ error) {
	fmt.Printf("%s: %d faults over %d records, %d to a message\n", r.mode.name, len(r.faults), r.records, r.mode.pack)
	input := newLoad(r.mode, r.records, r.random)
	err := withRig(ctx, program, r.mode.joinFile(), r.mode.pack, func(rig *rig) error {
		if err := r.disturb(ctx, rig, input); err != nil {
			return err
		}
		// A join that does not settle is judged too: that says what it has lost.
		unsettled := rig.await(ctx, "every record is settled", func(report *status.Report) bool {
			return read(report) >= len(input.records) && report.Waiting == 0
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

// disturb feeds an equal share of the input through each fault.
func (r round) disturb(ctx context.Context, rig *rig, input load) error {
	if err := rig.crew.scale(ctx, 3); err != nil {
		return err
	}
	start, sent := time.Now(), 0
	for i, f := range r.faults {
		// A fault proves little unless it hits workers that are at work.
		err := rig.await(ctx, "the workers have caught up", func(report *status.Report) bool { return read(report) >= sent && spreadOut(report) })
		if err != nil {
			return err
		}
		fmt.Printf("  %5.1fs  %s\n", time.Since(start).Seconds(), f.name)
		share := input.records[sent : input.body*(i+1)/len(r.faults)]
		if err := r.endure(ctx, rig, f, share); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		sent += len(share)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return send(ctx, rig.feeder, input.records[sent:], 0)
}

func (r round) endure(ctx context.Context, rig *rig, f fault, share []check.Record) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return send(ctx, rig.feeder, share, f.lasts+calm) })
	group.Go(func() error {
		sleep(ctx, calm/4+time.Duration(r.random.Int64N(int64(calm/2))))
		return f.inject(strike{rig, ctx, f.lasts, r.random.Int()})
	})
	return group.Wait()
}

// spreadOut reports whether every shard has an owner, and not all the same.
func spreadOut(report *status.Report) bool {
	var owners []string
	for _, shard := range report.Shards {
		owners = append(owners, shard.Owner)
	}
	return !slices.Contains(owners, "") && len(slices.Compact(owners)) > 1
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

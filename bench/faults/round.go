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

// say names the round on each line, because several may run at once.
func (r round) say(format string, args ...any) {
	fmt.Printf("%-34s%s\n", r, fmt.Sprintf(format, args...))
}

// play returns an error for anything but the differences that accept accepts.
func (r round) play(ctx context.Context, p program, seed uint64, accept func(check.Differences) bool) (check.Differences, error) {
	t := r.mode.newTrial(rand.New(rand.NewPCG(seed, 0)))
	set := setup{
		program: p, site: r.site, records: r.records, settings: r.mode.file, reader: r.mode.reader, memory: r.mode.memory,
		pack: r.mode.pack, outputPack: r.mode.pack, founded: r.script.founds(), prepare: t.prepare,
	}
	var found verdict
	err := withRig(ctx, set, func(rig *rig) (err error) {
		if err := r.underLoad(ctx, rig, t, rand.New(rand.NewPCG(seed, 1))); err != nil {
			return err
		}
		// A join that does not settle is judged too: that says what it has lost.
		unsettled := t.settle(ctx, rig)
		for _, link := range rig.chain() {
			err = errors.Join(err, link.crew.scale(ctx, 0))
		}
		if err == nil {
			found, err = t.judge(ctx, rig)
		}
		if err != nil {
			return errors.Join(unsettled, err)
		}
		r.say("%d records, %d to a message, gave %s: %v", t.fed(), r.mode.pack, found.output, found.Differences)
		for _, example := range found.examples {
			r.say("  %s", example)
		}
		if !accept(found.Differences) {
			err = errors.New("the output differs from what the input calls for")
		}
		return errors.Join(unsettled, err)
	})
	return found.Differences, err
}

func (r round) underLoad(ctx context.Context, rig *rig, t trial, random *rand.Rand) error {
	group, ctx := errgroup.WithContext(ctx)
	start, over := time.Now(), make(chan struct{})
	announce := func(event string) {
		r.say("%5.1fs %8d fed  %s", time.Since(start).Seconds(), rig.flow.stored.Load(), event)
	}
	group.Go(func() error { return r.feed(ctx, rig, t, over) })
	group.Go(func() error {
		defer close(over)
		return r.script.perform(ctx, rig, random, announce)
	})
	return group.Wait()
}

// feed spreads the round's records over the planned time, whatever the workers are doing,
// and goes on at that rate until stop is closed. Then it feeds what is left at once.
func (r round) feed(ctx context.Context, rig *rig, t trial, stop <-chan struct{}) error {
	const pace = 10 * time.Millisecond
	for start, stopped := time.Now(), false; !stopped || t.fed() < r.records; {
		due := r.records
		if !stopped {
			due = int(float64(r.records) * time.Since(start).Seconds() / r.script.planned().Seconds())
		}
		if err := t.feed(ctx, rig, min(due-t.fed(), mostBatch)); err != nil {
			return err
		}
		select {
		case <-stop:
			stopped = true
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pace):
		}
	}
	return t.finish(ctx, rig)
}

//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// noFencing has the server store a commit whatever the shard's mark is by now.
var noFencing = patch{"internal/store/output/output.go", "jetstream.ExpectedLastSubjSeqHeader:", `"Unchecked":`}

// runUnfenced proves that the fault run can see a stale owner's commit. A thawed
// worker sometimes learns of its successor first, so it may take several rounds.
func runUnfenced(ctx context.Context, seed uint64) error {
	return withWorker(ctx, []patch{noFencing}, func(p program) error {
		return catch(ctx, p, round{modes[0], threeServers, 20_000, series{longFreeze, longFreeze}}, seed, "a worker without fencing", repeats)
	})
}

// noTornCount has the committer store again the rows that a torn commit has left.
var noTornCount = patch{"internal/worker/commit/batch.go", "if torn.Count() == 0 {", "if torn = (mark.Torn{}); true {"}

// runTorn proves that the fault run can see the rows of a torn commit.
func runTorn(ctx context.Context, seed uint64) error {
	return withWorker(ctx, []patch{noTornCount}, func(p program) error {
		return catch(ctx, p, round{modes[0], oneTight, 6000, series{tornCommit}}, seed, "a worker that ignores torn commits", repeats)
	})
}

// carelessness is a forwarder that trusts the duplicate window and sends a key's revisions in the wrong
// order, and a router that takes whatever is there, a table's changes first.
var carelessness = []patch{
	{"internal/worker/forward/batch.go", "for _, round := range rounds(unsent) {", `
		if len(unsent) > 0 && unsent[0].revisions != nil {
			slices.Reverse(unsent)
		}
		for _, round := range rounds(unsent) {`},
	{"internal/worker/forward/evidence.go", "return o.Seq <= v.last &&", "return false &&"},
	{"internal/worker/router/reader/merge.go", "case !r.completeTo.Equal(other.completeTo):", `
		case (r.Head == nil) != (other.Head == nil):
			return r.Head != nil
		case r.Head != nil && (r.Table == nil) != (other.Table == nil):
			return r.Table != nil
		case !r.completeTo.Equal(other.completeTo):`},
}

// runCareless proves that the judge of each pipeline can see what an outage would do to it.
func runCareless(ctx context.Context, seed uint64, only []string) error {
	picked, err := pickModes(only, 0)
	if err != nil {
		return err
	}
	return withWorker(ctx, carelessness, func(p program) error {
		group, ctx := errgroup.WithContext(ctx)
		prove := func(m mode, culprit string, caught func(check.Differences) bool) {
			if slices.ContainsFunc(picked, func(other mode) bool { return other.name == m.name }) {
				group.Go(func() error { return catch(ctx, p, round{m, oneServer, 16_000, series{outage}}, seed, culprit, caught) })
			}
		}
		prove(forwarded, "a forwarder that trusts the duplicate window", repeats)
		prove(lookup, "a router that sends changes ahead of their time", func(d check.Differences) bool { return d.WrongVersions > 0 && d.FalseMisses > 0 })
		prove(chained, "a router that does not wait for the first join", func(d check.Differences) bool { return d.FalseTimeouts > 0 })
		prove(viewed, "a forwarder that takes a view's keys back to older rows", goesBack)
		prove(windowed, "a forwarder that takes windows back to older counts", goesBack)
		return group.Wait()
	})
}

func repeats(d check.Differences) bool { return d.Repeated > 0 }

func goesBack(d check.Differences) bool { return d.WrongVersions > 0 }

// catch succeeds only if the checker finds the given differences in a round's output.
func catch(ctx context.Context, p program, r round, seed uint64, culprit string, caught func(check.Differences) bool) error {
	const tries = 5
	r.say("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range tries {
		found, err := r.play(ctx, p, random.Uint64(), func(check.Differences) bool { return true })
		switch {
		case caught(found):
			fmt.Printf("the checker catches %s, as it should\n", culprit)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil: // such a worker may also wreck a shard, but that is not the checker's doing
			fmt.Println(" ", err)
		}
	}
	return fmt.Errorf("the checker did not catch %s, so the fault run proves nothing about it", culprit)
}

//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// series is the script of one fault after another.
type series []fault

func (series) founds() bool { return false }

func (faults series) planned() time.Duration {
	total := time.Second // for the workers to start
	for _, f := range faults {
		total += f.lasts + time.Duration(f.cost)
	}
	return total
}

func (faults series) perform(ctx context.Context, r *rig, random *rand.Rand, announce func(string)) error {
	for _, link := range r.chain() {
		if err := link.crew.scale(ctx, 3); err != nil {
			return err
		}
	}
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	for _, f := range faults {
		sleep(ctx, time.Duration(random.Int64N(int64(brief/2))))
		victim, event := r, f.name
		if r.reader != nil && f.cost == cheap && random.IntN(2) == 0 {
			victim, event = r.reader, "in the reader, "+f.name
		}
		announce(event)
		if err := (strike{victim, ctx, f.lasts, random.Int()}).endure(f); err != nil {
			return fmt.Errorf("%s: %w", event, err)
		}
	}
	return nil
}

// endure returns once the workers are at work again, or the next fault would prove little.
func (s strike) endure(f fault) error {
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(s.ctx, 2*patience)
	defer cancel()
	if err := f.inject(s); err != nil {
		return err
	}
	return s.catchUp(s.ctx)
}

// catchUp waits until every shard has moved, and all together have read more than
// was fed before the call. That shows too that the load is flowing.
func (r *rig) catchUp(ctx context.Context) error {
	fed := int(r.flow.stored.Load())
	var before []status.Shard
	return r.watch(ctx, "the workers have caught up", func(report *status.Report) error {
		if before == nil {
			before = report.Shards
		}
		if err := allMoved(before, report); err != nil {
			return err
		}
		if read(report.Totals) <= fed || !spreadOut(report) {
			return fmt.Errorf("%d of %d records are read, and the owners are %q", read(report.Totals), fed, owners(report))
		}
		return nil
	})
}

// allMoved fails unless every shard has read records since an earlier report.
func allMoved(before []status.Shard, report *status.Report) error {
	for n, shard := range report.Shards {
		if read(shard.Totals) == read(before[n].Totals) {
			return fmt.Errorf("shard %d stands still, and the owners are %q", n, owners(report))
		}
	}
	return nil
}

// spreadOut reports whether every shard has an owner, and not all the same.
func spreadOut(report *status.Report) bool {
	all := owners(report)
	return !slices.Contains(all, "") && len(slices.Compact(all)) > 1
}

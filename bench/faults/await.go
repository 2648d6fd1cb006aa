//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// patience is how long anything that must happen may take. It is no measure of
// speed: only a run that fails waits this long.
const patience = 3 * time.Minute

// requestTime is how long a request goes unanswered before it counts as lost.
const requestTime = time.Second

// await waits for the join's committed state to meet a condition.
func (r *rig) await(ctx context.Context, what string, holds func(*status.Report) bool) error {
	return r.watch(ctx, what, func(report *status.Report) error {
		if !holds(report) {
			return fmt.Errorf("%d records are read and %d are waiting, and the owners are %q", read(report.Totals), report.Waiting, owners(report))
		}
		return nil
	})
}

// watch waits until nothing is wrong with the join's committed state. A worker
// that has crashed or a job that has stopped ends the wait.
func (r *rig) watch(ctx context.Context, what string, wrong func(*status.Report) error) error {
	return retry(ctx, "waiting until "+what, func(ctx context.Context) error {
		if err := r.crew.inspect(); err != nil {
			return final{err}
		}
		report, err := health.Check(ctx, r.store)
		if err != nil {
			return err
		}
		for n, shard := range report.Shards {
			if shard.Stopped != "" {
				return final{fmt.Errorf("shard %d has stopped: %s", n, shard.Stopped)}
			}
		}
		if report.Router != nil && report.Router.Stopped != "" {
			return final{fmt.Errorf("the router has stopped: %s", report.Router.Stopped)}
		}
		return wrong(report)
	})
}

// owners returns the owner of each shard.
func owners(report *status.Report) (ids []string) {
	for _, shard := range report.Shards {
		ids = append(ids, shard.Owner)
	}
	return ids
}

// read is how many records the workers have committed to having read. In a view, those are the
// changes to the tables that are divided among the shards.
func read(totals status.Totals) (n int) {
	for _, source := range totals.Sources {
		n += int(source.In)
	}
	for _, table := range totals.Tables {
		if len(totals.Sources) == 0 && !table.Copied {
			n += int(table.Changes)
		}
	}
	return n
}

// final is an error that trying again will not cure.
type final struct{ error }

// retry tries until it succeeds, or patience runs out.
func retry(ctx context.Context, doing string, try func(context.Context) error) error {
	for start := time.Now(); ; sleep(ctx, 100*time.Millisecond) {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if _, hopeless := errors.AsType[final](err); hopeless || ctx.Err() != nil || time.Since(start) > patience {
			return fmt.Errorf("%s: %w", doing, err)
		}
	}
}

// insist is retry for a request whose answer may never come.
func insist(ctx context.Context, doing string, try func(context.Context) error) error {
	return retry(ctx, doing, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, requestTime)
		defer cancel()
		return try(ctx)
	})
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

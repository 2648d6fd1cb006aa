//go:build unix

package main

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/version"
)

// awaitRows waits until living workers have all the jobs, and every shard has committed
// rows under its owner.
func (s stage) awaitRows() error {
	lives := func(id string) bool {
		return slices.ContainsFunc(s.crew.workers, func(w *worker) bool { return w.id == id })
	}
	var before []status.Shard // when these owners were first seen
	return s.watch(s.ctx, "every shard commits rows", func(report *status.Report) error {
		if !slices.EqualFunc(before, report.Shards, sameTenure) {
			before = report.Shards
		}
		if router := report.Router; router != nil && !lives(router.Owner) {
			return fmt.Errorf("the router is %q", router.Owner)
		}
		for n, shard := range report.Shards {
			if !lives(shard.Owner) || shard.Rows == before[n].Rows {
				return fmt.Errorf("%q has committed no row of shard %d", shard.Owner, n)
			}
		}
		return nil
	})
}

func sameTenure(a, b status.Shard) bool { return a.Owner == b.Owner && a.Takeovers == b.Takeovers }

// awaitUpgraded waits until every shard's mark has the newest version.
func (s stage) awaitUpgraded() error {
	return s.watch(s.ctx, "every shard is upgraded", func(report *status.Report) error {
		for n := range report.Shards {
			if m, _, err := s.store.Output.Mark(s.ctx, n); err != nil {
				return err
			} else if m.Version != version.Newest {
				return fmt.Errorf("shard %d has version %d", n, m.Version)
			}
		}
		return nil
	})
}

//go:build unix

package main

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// awaitRows waits until the living workers of some programs have all the jobs,
// each of them some, and every shard has committed rows under its owner.
func (s stage) awaitRows(programs []program, rules format.Version) error {
	var able []string
	for _, p := range programs {
		for _, w := range s.running(p) {
			able = append(able, w.id)
		}
	}
	slices.Sort(able)
	var before []status.Shard // when these owners were first seen
	return s.watch(s.ctx, fmt.Sprintf("%q commit rows by rules %d", able, rules), func(report *status.Report) error {
		if err := decidesBy(report, rules); err != nil {
			return err
		}
		if !slices.EqualFunc(before, report.Shards, sameTenure) {
			before = report.Shards
		}
		if all := owners(report); !slices.Equal(slices.Compact(slices.Sorted(slices.Values(all))), able) {
			return fmt.Errorf("the owners are %q", all)
		}
		if router := report.Router; router != nil && !slices.Contains(able, router.Owner) {
			return fmt.Errorf("the router is %q", router.Owner)
		}
		for n, shard := range report.Shards {
			if shard.Rows == before[n].Rows {
				return fmt.Errorf("%s has committed no row of shard %d", shard.Owner, n)
			}
			// The status overlooks a stop that the release wrote, so ask the bucket.
			if state, err := s.store.Shard(n).State(s.ctx); err != nil {
				return err
			} else if state.Stopped != "" {
				return fmt.Errorf("the bucket still says that shard %d has stopped: %s", n, state.Stopped)
			}
		}
		return nil
	})
}

func sameTenure(a, b status.Shard) bool { return a.Owner == b.Owner && a.Takeovers == b.Takeovers }

// decidesBy fails unless the join and all its shards have the given rules, and
// for good if any has higher ones.
func decidesBy(report *status.Report, want format.Version) error {
	versions := []format.Version{report.Rules.Version}
	for _, shard := range report.Shards {
		versions = append(versions, shard.Rules)
	}
	err := fmt.Errorf("the join has rules %d, and its shards %d", versions[0], versions[1:])
	switch {
	case slices.Max(versions) > want:
		return final{err}
	case slices.Min(versions) < want:
		return err
	}
	return nil
}

// awaitWanted waits until the status says that one worker keeps the rules from rising.
func (s stage) awaitWanted(behind *worker) error {
	return s.watch(s.ctx, "the newest rules wait for "+behind.id, func(report *status.Report) error {
		if rules := report.Rules; rules.Wanted != format.Newest || !slices.Equal(rules.Behind, []string{behind.id}) {
			return fmt.Errorf("the rules are %+v", rules)
		}
		return decidesBy(report, format.First)
	})
}

// awaitSeized waits until a stray has every lease and has stopped every shard.
// The status shows neither, so this reads the bucket.
func (s stage) awaitSeized(stray *worker) error {
	return s.watch(s.ctx, stray.id+" has seized every job", func(report *status.Report) error {
		var jobs []string
		for n := range report.Shards {
			if state, err := s.store.Shard(n).State(s.ctx); err != nil {
				return err
			} else if state.Stopped == "" {
				return fmt.Errorf("it has not stopped shard %d", n)
			}
			jobs = append(jobs, names.ShardJob(n))
		}
		if report.Router != nil {
			jobs = append(jobs, names.RouterJob)
		}
		return s.holdsAll(stray, jobs)
	})
}

func (s stage) holdsAll(w *worker, jobs []string) error {
	roster, err := fleet.Look(s.ctx, s.store)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		lease, err := s.store.Key(s.ctx, names.LeaseKey(job))
		if err != nil {
			return err
		}
		session := string(lease.Data)
		if !slices.ContainsFunc(roster.Members, func(m fleet.Member) bool { return m.ID == w.id && m.Session == session }) {
			return fmt.Errorf("it does not hold the lease %s", job)
		}
	}
	return nil
}

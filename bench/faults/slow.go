//go:build unix

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
)

const slowTrip = 400 * time.Millisecond

// addSlowWorker fails unless the fleet comes to rest with the worker in it, whether
// that works or leaves the shards to the others. That the shards move at all is too
// little: they do so too if it keeps taking them and losing them again.
func (s strike) addSlowWorker() error {
	w, err := s.crew.hire()
	if err != nil {
		return err
	}
	w.proxy.Delay(slowTrip / 2)
	if err := s.crew.awaitStart(s.ctx, w); err != nil {
		return err
	}
	if err := s.awaitRest(); err != nil {
		return fmt.Errorf("with %s slow: %w", w.id, err)
	}
	return s.crew.dismiss(s.ctx, w)
}

// awaitRest waits until every shard has worked under one owner for as long as the fault lasts.
func (s strike) awaitRest() error {
	var before []status.Shard
	var since time.Time
	return s.watch(s.ctx, "the shards keep their owners", func(report *status.Report) error {
		if !slices.EqualFunc(before, report.Shards, sameTenure) {
			before, since = report.Shards, time.Now()
		}
		if kept := time.Since(since); kept < s.lasts {
			return fmt.Errorf("the owners have been %q for only %v", owners(report), kept.Round(time.Millisecond))
		}
		return allMoved(before, report)
	})
}

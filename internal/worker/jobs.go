package worker

import (
	"cmp"
	"context"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/internal/worker/service"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

func (w *Worker) shardJobs(s *store.Store, committer *commit.Committer, tidy *janitor, queries *service.Service) (jobs []fleet.Job) {
	for number := range s.Topology().Count() {
		caller, setback := newTimeoutCaller(w.config.OnTimeout), new(shard.Setback)
		job := fleet.Job{Name: names.ShardJob(number), Logger: w.logger.With("shard", number)}
		job.Stuck = func() string { return cmp.Or(caller.stuck(), setback.Stuck()) }
		job.Work = func(ctx context.Context, stop <-chan struct{}) error {
			ctx, cutOff := context.WithCancel(ctx)
			defer cutOff()
			one := shard.In(s, number)
			one.Resources = w.config.Resources
			err := own(ctx, stop, s, queries, shard.Config{
				Shard: one, Committer: committer, Setback: setback, Topology: s.Topology(), Sibling: func(n int) shard.Storage { return s.Shard(n) },
				MaxMessage: s.MaxMessage(), Logger: job.Logger, OnTimeout: caller.bind(ctx, stop, cutOff), OnGrowth: tidy.note, OnNeverHad: w.warnOfField,
			})
			if errors.Is(err, natsx.ErrNoStream) {
				// Recreate the missing stream, so that the next owner can report what was lost with it.
				return errors.Join(err, s.Streams.Repair(ctx))
			}
			return err
		}
		if w.config.OnOwnership != nil {
			job.OnChange = func(held bool) { w.config.OnOwnership(number, held) }
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// routerJobs is empty for a join without from.
func (w *Worker) routerJobs(s *store.Store) []fleet.Job {
	if !s.Spec.Routed() {
		return nil
	}
	return []fleet.Job{{
		Name: names.RouterJob, Logger: w.logger.With("job", names.RouterJob), OnChange: w.config.OnRouter,
		Work: func(ctx context.Context, stop <-chan struct{}) error {
			config := router.In(s, w.logger)
			config.OnNeverHad, config.SpillDir = w.warnOfField, w.config.Resources.Dir
			return route(ctx, stop, w.config.Clock, config)
		},
	}}
}

// warnOfField logs that no record of an input has had a field which the join file reads. It logs each field
// once, however many shards and routers report it.
func (w *Worker) warnOfField(input, field string) {
	if _, warned := w.lacking.LoadOrStore([2]string{input, field}, true); !warned {
		w.logger.Warn("no record so far has had a field that the join file reads, so it is nil: check its spelling",
			"source", input, "field", field, "records", record.FairSample)
	}
}

// route runs the router. If a test moves the clock, route restarts the router, which would otherwise sleep
// through the jump.
func route(ctx context.Context, stop <-chan struct{}, clock *natsx.Clock, config router.Config) error {
	for jump := clock.NextJump(); jump != nil; jump = clock.NextJump() {
		run, cancel := context.WithCancel(ctx)
		go func() {
			select {
			case <-jump:
				cancel()
			case <-run.Done():
			}
		}()
		err := router.Run(run, stop, config)
		jumped := run.Err() != nil && ctx.Err() == nil
		if cancel(); err == nil || !jumped {
			return err
		}
	}
	return router.Run(ctx, stop, config)
}

// lanesOf returns the lanes of a route, which are none unless the join has the route. It fails if no stream holds
// the route's subject.
func (w *Worker) lanesOf(ctx context.Context, s *store.Store, route forwarding.Route) ([]forward.Config, error) {
	if route.Subject(s.Spec) == "" {
		return nil, nil
	}
	lanes, err := forward.In(s, route, w.logger)
	if err != nil {
		return nil, err
	}
	return lanes, forward.CheckTarget(ctx, lanes[0])
}

// forwarderJobs returns a job for each lane of one route.
func (w *Worker) forwarderJobs(lanes []forward.Config) fleet.Lanes {
	jobs := fleet.Lanes{Avoid: names.RouterJob}
	for _, lane := range lanes {
		job := fleet.Job{Name: lane.Lane.Job(), Logger: lane.Logger}
		job.Work = func(ctx context.Context, stop <-chan struct{}) error { return forward.Run(ctx, stop, lane) }
		if job.Name == names.ForwarderJob {
			job.OnChange = w.config.OnForwarder
		}
		jobs.Jobs, jobs.Together = append(jobs.Jobs, job), lane.KeepsLatest()
	}
	return jobs
}

// Package worker is one worker: a member of the fleet, the owners of its shards,
// their committer and, if it holds their leases, the router and the forwarder.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/worker/backlog"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// Config is what a worker needs. Only JS, Spec and Logger must be set.
type Config struct {
	JS       jetstream.JetStream
	Spec     *spec.Spec
	Logger   *slog.Logger
	ID       string // the host's name by default
	Shards   []int  // the shards that this worker may own; empty for any
	NoCreate bool
	// Resources are the memory and the disk that the shards' state may use. If nil, they are the process's default.
	Resources *spill.Resources
	// Clock is set only by tests that move the time.
	Clock *natsx.Clock

	OnTimeout func(shard.Timeout)
	// OnCommit is told how long each commit took.
	OnCommit func(time.Duration)
	// OnQuery is told the result of each request on query.subject that this worker takes.
	OnQuery func(result string)
	// OnOwnership is told when a shard is taken or given up.
	OnOwnership func(shard int, owned bool)
	// OnRouter and OnForwarder are told when the router, or the forwarder's first lane, is taken or given up.
	OnRouter, OnForwarder func(owned bool)
}

// Worker is one worker.
type Worker struct {
	config Config
	logger *slog.Logger

	mu    sync.Mutex
	store *store.Store
	fleet *fleet.Fleet

	// lacking has each [input, field] that has been warned of.
	lacking sync.Map
}

// New returns a worker that has done nothing yet.
func New(config Config) (*Worker, error) {
	if err := CheckShards(config.Spec, config.Shards...); err != nil {
		return nil, err
	}
	if err := spec.CheckLive(config.Spec); err != nil {
		return nil, err
	}
	if config.Resources == nil {
		config.Resources = spill.Shared(spill.Limits{})
	}
	if config.ID == "" {
		host, _ := os.Hostname() // the process id alone will do
		config.ID = strings.TrimPrefix(fmt.Sprintf("%s-%d", host, os.Getpid()), "-")
	}
	return &Worker{config: config, logger: term.Throttle(config.Logger).With("join", config.Spec.Name)}, nil
}

// CheckShards returns an error if the join lacks any of these shards.
func CheckShards(join *spec.Spec, shards ...int) error {
	for _, n := range shards {
		if !spec.TopologyOf(join).Has(n) {
			return fmt.Errorf("there is no shard %d: join %q has shards 0 to %d", n, join.Name, join.Shards-1)
		}
	}
	return nil
}

// Store returns the join's store, or nil until Run has opened it.
func (w *Worker) Store() *store.Store {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.store
}

// Ready reports whether the worker is a member of the fleet, with shards or not.
func (w *Worker) Ready() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fleet != nil && w.fleet.InTouch()
}

// work is [Worker.Run] for as long as the join keeps its number of shards. It calls restart when that changes.
func (w *Worker) work(ctx context.Context, restart func()) error {
	access := provision.Update
	if w.config.NoCreate {
		access = provision.Check
	}
	s, err := store.Await(ctx, w.config.JS, w.config.Spec, access, w.config.Clock, w.logger)
	if err == nil {
		err = s.Output.CheckAgeLimit(ctx)
	} else if s != nil {
		err = s.WithTargetProblem(ctx, err)
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	lanes := map[forwarding.Route][]forward.Config{}
	for _, route := range forwarding.Routes {
		if lanes[route], err = w.lanesOf(ctx, s, route); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
	queries, stopListening, err := w.listen(ctx, s)
	if err != nil && ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	defer stopListening()
	kind := slog.Any("form", spec.FormOf(s.Spec))
	if spec.FormOf(s.Spec) == spec.FormMatch {
		kind = slog.Any("match", s.Spec.Match)
	}
	w.logger.Info("worker started", "id", w.config.ID, "key", spec.KeyText(s.Spec), "key_inferred", s.Spec.KeyInferred,
		kind, "shards", s.Topology().Count(), "file", spec.Fingerprint(s.Spec))
	s.Advisor.OnWindow(ctx, w.logger)
	s.Advisor.OnSnapshots(ctx, w.logger)
	s.Advisor.OnHistories(ctx, w.logger)

	for _, source := range w.config.Spec.Sources {
		if source.Format == spec.FormatProtobuf && len(source.Proto.Descriptor) == 0 {
			w.logger.Warn("a .proto file has not been read, so the descriptor that is stored with the join is used", "source", source.Name, "file", source.Proto.File)
		}
	}

	committer := NewCommitter(s, w.logger, w.config.OnCommit)
	tidy := &janitor{store: s, resources: w.config.Resources, reserve: s.Snapshots.Reserve(), logger: w.logger}
	watch := backlog.NewWatch(backlog.Gauges(s))
	member := fleet.New(fleet.Config{
		Store: s, ID: w.config.ID, Logger: w.logger,
		Spread: w.shardJobs(s, committer, tidy, queries), Slots: w.config.Shards,
		Single: append(w.routerJobs(s), w.forwarderJobs(lanes[forwarding.Letters]).Jobs...), Lanes: w.forwarderJobs(lanes[forwarding.Rows]),
		Blocked: func() string { return cmp.Or(committer.Blocked(), s.Logs.Blocked()) },
		Growing: watch.Growing, Usage: w.config.Resources.Usage, File: spec.Fingerprint(s.Spec),
	})
	w.mu.Lock()
	w.store, w.fleet = s, member
	w.mu.Unlock()

	// The committer outlasts ctx, because handing over takes commits.
	committing, stopCommitting := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { committer.Run(committing) })
	running.Go(func() { tidy.run(committing) })
	running.Go(func() { watch.Run(committing, member.Holds) })
	running.Go(func() { w.keepSettings(committing, s, member.Agreed()) })
	running.Go(func() { w.watchTopology(committing, s, restart) })
	if spec.FormOf(s.Spec) == spec.FormView {
		running.Go(func() { refiller{s, w.logger}.run(committing, member.Holds) })
	}
	defer running.Wait()
	defer stopCommitting()
	defer w.logger.Info("worker stopped")
	// This may wait for room, which the janitor makes.
	if forward.Prepare(ctx, slices.Concat(lanes[forwarding.Rows], lanes[forwarding.Letters])...); ctx.Err() != nil {
		return nil
	}
	return member.Run(ctx)
}

// NewCommitter returns a committer whose batches fit the join's output stream.
func NewCommitter(s *store.Store, logger *slog.Logger, onCommit func(time.Duration)) *commit.Committer {
	batchBytes := int64(8 << 20)
	if s.Spec.MaxBytes > 0 {
		batchBytes = min(batchBytes, s.Spec.MaxBytes/8)
	}
	config := commit.Config{Output: s.Output, Join: s.Spec.Name, MaxBytes: int(batchBytes), Logger: logger, OnCommit: onCommit}
	if s.Replicas == 1 {
		config.Appender = s.Output
	}
	return commit.New(config)
}

// Package forward publishes a join's committed rows to output.subject. Each row is published
// once, and the rows of one key in order.
//
// The target is the user's streams that hold output.subject. A row is settled once the target
// has it, or once it is known that the row will never be sent.
//
// Each lane of the join's shards has a forwarder of its own, so that several workers can share the work: see
// [forwarding.Lane].
//
// The forwarder stores its progress only a few times a second, so a forwarder that takes over
// does not know of the last rows that were sent. It looks for those rows in the target. Only
// if the target has already dropped them does "once" rest on the target's duplicate window.
//
// The forwarder also looks in the target for rows that a restored join makes a second time.
// If the target is a bucket, it checks that a row does not replace a later row from another shard.
//
// A view's removals are forwarded as its rows are. So are dead letters, to output.dead, by a second
// forwarder: see [forwarding.Route].
package forward

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/cenkalti/backoff/v5"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

// Outbox is the join's side. [*output.Outbox] documents the methods.
type Outbox interface {
	Progress(ctx context.Context) (*forwarding.Progress, uint64, error)
	Commit(ctx context.Context, p *forwarding.Progress, revision uint64) (uint64, error)
	RetireV2(ctx context.Context) error
	Created(ctx context.Context) (time.Time, error)
	Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error)
	End(ctx context.Context) (uint64, error)
	NextRow(ctx context.Context, seq uint64) (shardlog.Entry, error)
	Since(ctx context.Context, t time.Time, end uint64) (shardlog.Entry, error)
	Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error]
}

// Target is the user's side. [*target.Target] documents the methods.
type Target interface {
	Streams(ctx context.Context) ([]target.Stream, error)
	Stored(ctx context.Context, after forwarding.Target, since time.Time) iter.Seq2[*shardlog.Entry, error]
	Last(ctx context.Context, stream string, subjects []string) (map[string]*shardlog.Entry, error)
	Send(ctx context.Context, messages []*nats.Msg, deadline time.Time) []natsx.Receipt
	Close()
}

// Config is what a forwarder needs.
type Config struct {
	Spec     *spec.Spec
	Lane     forwarding.Lane
	Template *subject.Template
	Outbox   Outbox
	Target   Target
	Logger   *slog.Logger
	// Topology is needed only by a join that has grown.
	Topology names.Topology
	// Latest is needed only if the target is a bucket. All the lanes must share it.
	Latest *LatestTimes
	// OtherJoin returns the settings of a join that this one reads.
	OtherJoin func(ctx context.Context, name string) (*spec.Spec, error)
	// Ask is [store.Store.AskForRows].
	Ask func(ctx context.Context, shard int, keys []string) error

	idleRead time.Duration // the longest idle setting among the joins that this join reads
}

// In returns the config for each lane of a route of a join in JetStream.
func In(s *store.Store, route forwarding.Route, logger *slog.Logger) (configs []Config, _ error) {
	otherJoin := func(ctx context.Context, name string) (*spec.Spec, error) {
		other, err := s.Other(ctx, name)
		if err != nil {
			return nil, err
		}
		return other.Spec, nil
	}
	latest := NewLatestTimes()
	for _, lane := range route.Lanes(s.Topology()) {
		target, err := s.Target(route, route.Subject(s.Spec))
		if err != nil {
			return nil, err
		}
		configs = append(configs, Config{
			Spec: s.Spec, Lane: lane, Template: target.Template, Outbox: s.Output.Outbox(lane), Target: target, Logger: logger.With("job", lane.Job()),
			OtherJoin: otherJoin, Ask: s.AskForRows, Topology: s.Topology(), Latest: latest,
		})
	}
	return configs, nil
}

// CheckTarget fails if no stream holds the subject of a lane's route. It waits out elections and lost connections.
func CheckTarget(ctx context.Context, lane Config) error {
	streams, err := natsx.Await(ctx, lane.Logger, func() ([]target.Stream, error) { return lane.Target.Streams(ctx) })
	if err != nil {
		return err
	}
	if doubt := forwarded.RestsOnWindow(streams); doubt != "" {
		lane.Logger.Warn(doubt)
	}
	return nil
}

// Prepare stores the first progress of lanes that have none. From then on, a row that is deleted unsent is counted as
// lost. It waits out elections, lost connections and full storage, until ctx ends.
//
// It also stops the forwarders of version 2 for good: see [inherit]. So a worker calls it once nothing can keep the
// worker from starting, and before it makes any row.
func Prepare(ctx context.Context, lanes ...Config) {
	for _, lane := range lanes {
		// After any other error, either another worker came first or the lane's forwarder will report it.
		_ = natsx.AwaitRoom(ctx, lane.Logger, func() error { return storeFirstProgress(ctx, lane) })
	}
}

func storeFirstProgress(ctx context.Context, lane Config) error {
	p, err := openProgress(ctx, lane)
	if err != nil || p.revision > 0 {
		return err
	}
	return p.commit(ctx)
}

// Run forwards until stop is closed or ctx ends, and waits by itself for a target that
// takes no rows. After any error it can be run again at once, here or elsewhere.
func Run(ctx context.Context, stop <-chan struct{}, config Config) error {
	config.Logger.Info("forwarder started", "subject", config.Lane.Subject(config.Spec))
	defer config.Target.Close()
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for failing := false; ; failing = true {
		p, err := openProgress(ctx, config)
		if err != nil {
			return err
		}
		a := &attempt{Config: config, progress: p, stop: stop, batchLimit: maxBatch}
		if failing || p.Blocked != "" {
			a.batchLimit = 1 // core NATS subscribers get a copy at every try, so retry with one message
		}
		err = a.run(ctx)
		if _, blocked := errors.AsType[targetError](err); !blocked || ctx.Err() != nil {
			return err
		}
		if a.moved {
			failing = false
			pauses.Reset()
		}
		if failing || !natsx.IsTransient(err) {
			p.Blocked = err.Error()
			config.Logger.Warn(config.Lane.Noun()+"s cannot be sent to "+config.Lane.Setting()+", and wait in the output stream", "error", err)
		}
		if failed := p.commit(ctx); failed != nil || errors.Is(err, nats.ErrPermissionViolation) {
			return errors.Join(err, failed) // another worker may do better
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-stop:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// targetError is a failure of the target, the user's streams, and not of the join's own storage.
type targetError struct{ error }

func (e targetError) Unwrap() error { return e.error }

// Package router copies records from the user's own streams to the shards'
// logs, exactly once and merged by the time they were stored.
//
// Its bundles are also the join's ticks: they say how far every source is
// complete, so a router that is behind or down causes no timeout. A shard
// that gets no records is sent the time only when its mark says that it needs it.
package router

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// Shard is one shard in JetStream. [*store.Shard] documents the methods.
type Shard interface {
	shardlog.Log
	Mark(ctx context.Context) (*mark.Mark, uint64, error)
	Next(ctx context.Context, seq uint64) (shardlog.Entry, error)
}

// Output is where the shards' marks are. [*output.Stream] documents the methods.
type Output interface {
	End(ctx context.Context) (uint64, error)
	NextMark(ctx context.Context, seq uint64) (output.Marked, error)
	IsRead(ctx context.Context) bool
}

// Config is what a router needs.
type Config struct {
	Spec *spec.Spec
	// Sources has the source of each of the Origins.
	Origins []bucket.Origin
	Sources []reader.Source
	// Streams, unless it is nil, replaces those two whenever the router starts.
	Streams Streams
	Shards  []Shard
	Output  Output
	// Topology is needed only by a join that has grown.
	Topology names.Topology
	// Joins is needed only by a join that reads another.
	Joins Joins
	// MaxMessage is the size limit of a bundle, headers included.
	MaxMessage int
	// SpillDir takes the keys of large buckets. If it is nil, they go to the temporary directory.
	SpillDir *disk.Dir
	Logger   *slog.Logger
	// OnNeverHad, if set, is told of a field that an expression reads, and that a fair
	// number of an input's records have all lacked.
	OnNeverHad func(input, field string)
}

// In returns the config for a join in JetStream.
func In(s *store.Store, logger *slog.Logger) Config {
	config := Config{Spec: s.Spec, Origins: s.Origins, Output: s.Output, Topology: s.Topology(), Joins: storedJoins{s.Chain}, MaxMessage: s.MaxMessage(), Logger: logger}
	config.Sources, config.Streams = sourcesOf(s.Join, s.Origins), storedStreams{source.NewOrigins(s.Join), s.Join}
	for n := range s.Topology().Count() {
		config.Shards = append(config.Shards, s.Shard(n))
	}
	return config
}

type router struct {
	Config
	readers     *reader.Set
	writers     shardWriters // by shard
	distributor distributor
	progress    progressSchedule
	marks       markWatcher
	news        reader.Signal // a message has arrived, or a mark has changed
	nextRound   time.Time     // the earliest that the pace allows
	nextResend  time.Time
}

// Run routes until stop is closed or ctx ends. After any error it can be run
// again at once, here or elsewhere, even beside a stale one. Where it meets a newer
// format it has written nothing, and the error is a [*version.NewerError].
func Run(ctx context.Context, stop <-chan struct{}, config Config) error {
	for {
		if err := run(ctx, stop, config); !errors.Is(err, reader.ErrNewStream) {
			return err
		}
		config.Logger.Info("another stream holds a source's subject, and is read too")
	}
}

// run is Run for as long as the inputs keep their streams.
func run(ctx context.Context, stop <-chan struct{}, config Config) error {
	stopped := errors.New("stopped")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if config.Streams != nil {
			if config.Origins, config.Sources, err = config.Streams.Update(ctx); err != nil {
				return err
			}
		}
		r, err := open(ctx, config, config.subscribe)
		if err != nil {
			return err
		}
		defer r.readers.Close()
		if err := r.awaitWholeViews(ctx); err != nil {
			return err
		}
		if err := r.divide(ctx); err != nil {
			return err
		}
		if err := r.takeOverFromV1(ctx); err != nil {
			return err
		}
		if err := r.endRetiredLoads(ctx); err != nil {
			return err
		}
		if err := r.fenceOtherDecoders(ctx); err != nil {
			return err
		}
		r.Logger.Info("router started")
		group.Go(func() error { return r.marks.watch(ctx, r.news) })
		for {
			if err := r.pass(ctx, r.route); !errors.Is(err, reader.ErrNewPass) {
				return err
			}
		}
	})
	group.Go(func() error {
		select {
		case <-stop:
			return stopped
		case <-ctx.Done():
			return nil
		}
	})
	if err := group.Wait(); !errors.Is(err, stopped) {
		return err
	}
	return nil
}

// fenceOtherDecoders sends every shard a bundle, if any input's bodies are decoded. An earlier router may still be
// sending, and have another descriptor. Otherwise the two could each win a different log with the same message.
func (r *router) fenceOtherDecoders(ctx context.Context) error {
	if !slices.ContainsFunc(r.readers.All, func(s reader.Reader) bool { return s.Decoder != nil }) {
		return nil
	}
	return r.writers.storeCursors(ctx)
}

// Rescue trims the streams that from.create made while the storage is full, when no
// router can run. It reports whether it has deleted anything, and whether messages
// older than keep are left in them.
func Rescue(ctx context.Context, config Config) (trimmed, stale bool, _ error) {
	noJoins := func(context.Context, string) (reader.Join, error) { return reader.Join{}, nil } // their rows are theirs to trim
	r, err := open(ctx, config, noJoins)
	if err != nil {
		return false, false, err
	}
	return r.readers.Rescue(ctx, r.writers.toldCursors())
}

// open returns a router that knows where each shard left off.
func open(ctx context.Context, config Config, subscribe func(ctx context.Context, join string) (reader.Join, error)) (*router, error) {
	records, err := record.NewReader(config.Spec)
	if err != nil {
		return nil, err
	}
	inputs := reader.Config{Spec: config.Spec, Origins: config.Origins, Sources: config.Sources, Subscribe: subscribe, SpillDir: config.SpillDir, Logger: config.Logger}
	if config.Streams != nil {
		inputs.LookUp = config.Streams.LookUp
	}
	readers, err := reader.Open(ctx, inputs)
	if err != nil {
		return nil, err
	}
	writers := make(shardWriters, len(config.Shards))
	r := &router{Config: config, readers: readers, writers: writers, news: reader.NewSignal()}
	r.distributor = distributor{Config: &r.Config, readers: readers, writers: writers, records: records, flush: r.send}
	r.progress = progressSchedule{readers: readers, writers: writers, isRead: r.marks.read.Load}
	r.marks = markWatcher{output: r.Output, writers: writers, period: min(progressPeriod(r.Spec), watchPeriod), expected: reader.NewSignal(), logger: r.Logger}
	if r.marks.seen, err = r.Output.End(ctx); err != nil {
		return nil, err
	}
	return r, r.openWriters(ctx)
}

func (r *router) openWriters(ctx context.Context) error {
	cursors := len(r.readers.All)
	for _, chain := range r.readers.Chains {
		cursors += len(chain.Shards) // a cursor among rows takes the room of two
	}
	told := make([]shardlog.Cursors, len(r.writers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(reader.Parallel)
	for n := range r.writers {
		group.Go(func() (err error) {
			if r.writers[n], err = openShardWriter(ctx, &r.Config, n, cursors); err == nil {
				told[n] = r.writers[n].bundles.Cursors
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.readers.Inherit(told)
	r.distributor.changes = newChangeOrder(r.Topology, r.writers)
	return nil
}

// Package router copies records from the user's own streams to the shards'
// logs, exactly once and merged by the time they were stored.
//
// Its bundles are also the join's ticks: they say how far every source is
// complete, so a router that is behind or down causes no timeout.
package router

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// pace is the least time between rounds that find the sources drained, and
	// roundTime the longest that a record is held back to fill a bundle.
	pace, roundTime = 3 * time.Millisecond, 50 * time.Millisecond
	// inFlight allows for messages that a cluster has stamped but not yet stored.
	inFlight = 50 * time.Millisecond
)

// Source is the user's stream of one source. [*store.Source] documents the methods.
type Source interface {
	Extent(ctx context.Context) (store.Extent, error)
	Next(ctx context.Context, seq uint64) (shardlog.Entry, error)
	Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error]
	Trim(ctx context.Context, before uint64, cutoff time.Time) error
}

// Shard is one shard in JetStream. [*store.Shard] documents the methods.
type Shard interface {
	shardlog.Log
	Mark(ctx context.Context) (*mark.Mark, uint64, error)
}

// Config is what a router needs.
type Config struct {
	Spec *spec.Spec
	// Origins and Sources are in the order of the join's sources.
	Origins []bucket.Origin
	Sources []Source
	Shards  []Shard
	// MaxMessage is the size limit of a bundle, headers included.
	MaxMessage int
	Logger     *slog.Logger
}

// In returns the config for a join in JetStream.
func In(s *store.Store, logger *slog.Logger) Config {
	config := Config{Spec: s.Spec, Origins: s.Origins, MaxMessage: s.MaxMessage(), Logger: logger}
	for i := range s.Origins {
		config.Sources = append(config.Sources, s.Source(i))
	}
	for n := range s.Spec.Shards {
		config.Shards = append(config.Shards, s.Shard(n))
	}
	return config
}

type router struct {
	Config
	reader   *record.Reader
	unpacker shardlog.Unpacker
	readers  []*sourceReader
	writers  []*shardlog.BundleWriter // by shard
	arrived  chan struct{}

	nextProgress time.Time
	nextTrim     time.Time
}

// Run routes until stop is closed or ctx ends. After any error it can be run
// again at once, here or elsewhere, even beside a stale one. Where it meets a newer
// format it has written nothing, and the error is a [*format.NewerError].
func Run(ctx context.Context, stop <-chan struct{}, config Config) error {
	r := &router{Config: config, arrived: make(chan struct{}, 1)}
	if err := r.open(ctx); err != nil {
		return err
	}
	r.Logger.Info("router started")
	stopped := errors.New("stopped")
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range r.readers {
		from := s.cursor.Seq
		group.Go(func() error { return s.pump(ctx, from, r.arrived) })
	}
	group.Go(func() error { return r.route(ctx) })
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

// open starts each source where the shard that is furthest behind left off.
func (r *router) open(ctx context.Context) (err error) {
	join := r.Spec
	if r.reader, err = record.NewReader(join); err != nil {
		return err
	}
	for shard := range join.Shards {
		w, err := r.openWriter(ctx, shard)
		if err != nil {
			return err
		}
		r.writers = append(r.writers, w)
	}
	for i, source := range join.Sources {
		s := &sourceReader{
			stream: r.Sources[i], logger: r.Logger, source: source.Name, origin: r.Origins[i],
			cursor: r.writers[0].Cursors[source.Name], incoming: make(chan shardlog.Entry, 64),
		}
		for _, w := range r.writers {
			if w.Cursors[s.source].Before(s.cursor) {
				s.cursor = w.Cursors[s.source]
			}
		}
		s.cursor.Seq = max(s.cursor.Seq, s.origin.Start)
		if err := s.refresh(ctx); err != nil {
			return err
		}
		r.readers = append(r.readers, s)
	}
	return nil
}

func (r *router) openWriter(ctx context.Context, shard int) (*shardlog.BundleWriter, error) {
	// If the log has been purged, the mark still knows what the shard had read.
	committed, _, err := r.Shards[shard].Mark(ctx)
	if store.IsTransient(err) || format.IsNewer(err) {
		return nil, err
	}
	w, err := shardlog.OpenBundleWriter(ctx, r.Shards[shard], shardlog.Router, r.MaxMessage, len(r.Spec.Sources))
	if committed != nil {
		for source, cursor := range committed.Routed {
			if w.Cursors[source].Before(cursor) {
				w.Cursors[source] = cursor
			}
		}
	}
	return w, err
}

func (r *router) route(ctx context.Context) error {
	for ctx.Err() == nil {
		start := time.Now()
		drained, err := r.round(ctx, start.Add(roundTime))
		if err == nil {
			err = r.send(ctx)
		}
		if err != nil {
			return err
		}
		if drained {
			r.trim(ctx)
			r.rest(ctx, start)
		}
	}
	return ctx.Err()
}

// rest waits until there is something to do, and for the round to have taken its pace.
func (r *router) rest(ctx context.Context, start time.Time) {
	if !slices.ContainsFunc(r.readers, func(s *sourceReader) bool { return s.head != nil || len(s.incoming) > 0 }) {
		select {
		case <-r.arrived:
		case <-time.After(time.Until(r.nextProgress)):
		case <-ctx.Done():
		}
	}
	time.Sleep(pace - time.Since(start))
}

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
	"iter"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// parallel is the most requests that the router has open at once.
const parallel = 128

// Source is the user's stream of one source. [*source.Stream] documents the methods.
type Source interface {
	Extent(ctx context.Context) (source.Extent, error)
	Holes(ctx context.Context) ([]uint64, error)
	Stamp(ctx context.Context, seq uint64) (time.Time, error)
	Next(ctx context.Context, seq uint64) (shardlog.Entry, error)
	After(ctx context.Context, t time.Time) (shardlog.Entry, error)
	Count(ctx context.Context, subject string) (uint64, error)
	Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error]
	Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error]
	Trim(ctx context.Context, before uint64, cutoff time.Time) error
}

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
	// Origins and Sources are in the order of the join's inputs.
	Origins []bucket.Origin
	Sources []Source
	Shards  []Shard
	Output  Output
	// Joins is needed only by a join that reads another.
	Joins Joins
	// MaxMessage is the size limit of a bundle, headers included.
	MaxMessage int
	Logger     *slog.Logger
	// OnNeverHad, if set, is told of a field that an expression reads, and that a fair
	// number of an input's records have all lacked.
	OnNeverHad func(input, field string)
}

// In returns the config for a join in JetStream.
func In(s *store.Store, logger *slog.Logger) Config {
	config := Config{Spec: s.Spec, Origins: s.Origins, Output: s.Output, Joins: storedJoins{s.Chain}, MaxMessage: s.MaxMessage(), Logger: logger}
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
	chained  []*chainedInput
	outlets  []*outlet // by shard
	marks    markWatcher
	reports  reports
	news     signal // a message has arrived, or a mark has changed

	nextNote, nextSweep, nextResend time.Time
	noteTurn                        int // the shard that got the last note
}

// signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Run routes until stop is closed or ctx ends. After any error it can be run
// again at once, here or elsewhere, even beside a stale one. Where it meets a newer
// format it has written nothing, and the error is a [*version.NewerError].
func Run(ctx context.Context, stop <-chan struct{}, config Config) error {
	stopped := errors.New("stopped")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		r := &router{Config: config, news: make(signal, 1)}
		if err := r.openReaders(ctx, r.subscribe); err != nil {
			return err
		}
		if err := r.open(ctx); err != nil {
			return err
		}
		if err := r.takeOverFromV1(ctx); err != nil {
			return err
		}
		r.Logger.Info("router started")
		group.Go(func() error { return r.marks.watch(ctx, r.news) })
		for {
			if err := r.pass(ctx); !errors.Is(err, errNewPass) {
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

// open finds out where each shard left off.
func (r *router) open(ctx context.Context) (err error) {
	if r.reader, err = record.NewReader(r.Spec); err != nil {
		return err
	}
	r.outlets = make([]*outlet, len(r.Shards))
	r.marks = markWatcher{output: r.Output, outlets: r.outlets, period: min(progressPeriod(r.Spec), watchPeriod), logger: r.Logger}
	if r.marks.seen, err = r.Output.End(ctx); err != nil {
		return err
	}
	cursors := len(r.readers)
	for _, input := range r.chained {
		cursors += len(input.readers) // one among rows takes the room of two
	}
	group, opening := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for n := range r.outlets {
		group.Go(func() (err error) {
			r.outlets[n], err = openOutlet(opening, &r.Config, n, cursors)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, s := range r.readers {
		for _, o := range r.outlets {
			s.recall(o.writer.Cursors[s.name])
		}
	}
	var told []shardlog.Cursors
	for _, o := range r.outlets {
		told = append(told, o.writer.Cursors)
	}
	for _, c := range r.chained {
		c.inherit(told)
	}
	return nil
}

// openReaders makes one for each input or, if that is another join, for each of its shards.
func (r *router) openReaders(ctx context.Context, subscribe func(ctx context.Context, join string) (Join, error)) (err error) {
	for i, input := range spec.Inputs(r.Spec) {
		s := sourceReader{stream: r.Sources[i], logger: r.Logger, source: input.Name, name: input.Name, origin: r.Origins[i]}
		if t := spec.TableOf(r.Spec, i); t != nil {
			s.table = &table{Table: t}
		}
		if s.decoder, err = body.NewDecoder(input); err != nil {
			return err
		}
		if input.From.Join == "" {
			r.readers = append(r.readers, &s)
			continue
		}
		join, err := subscribe(ctx, input.From.Join)
		if err != nil {
			return err
		}
		chained := newChainedInput(r.Spec, i, join)
		r.chained = append(r.chained, chained)
		for n, rows := range join.Shards {
			s.stream, s.name = rows, names.RowCursor(input.Name, n)
			s.upstream = &upstream{rows: rows, input: chained}
			if s.table != nil {
				s.table = new(*s.table)
			}
			chained.readers = append(chained.readers, new(s))
		}
		r.readers = append(r.readers, chained.readers...)
	}
	return nil
}

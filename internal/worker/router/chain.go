package router

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// Joins is the other joins on the server. [*output.Stream] documents the methods.
type Joins interface {
	Subscribe(ctx context.Context, join string) (Join, error)
	ReportRead(ctx context.Context, join string, next uint64) error
}

// Join is another join, as this one reads it.
type Join struct {
	Spec   *spec.Spec
	Shards []Rows
}

// Rows is the rows of one shard of another join. [*store.Rows] documents the methods.
type Rows interface {
	Source
	Mark(ctx context.Context) (*mark.Mark, error)
	Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error]
}

type storedJoins struct{ *source.Chain }

func (s storedJoins) Subscribe(ctx context.Context, name string) (Join, error) {
	stored, err := s.Chain.Subscribe(ctx, name)
	join := Join{Spec: stored.Spec}
	for _, rows := range stored.Shards {
		join.Shards = append(join.Shards, rows)
	}
	return join, err
}

// chainedInput is a source or a table that reads another join.
type chainedInput struct {
	name    string
	join    *spec.Spec      // the other one
	readers []*sourceReader // by its shard
	// limitsClock says that both joins go by the times in their records.
	limitsClock bool
	// woke is the log time at which one of its shards had work after all had been silent, or zero while they are.
	woke time.Time
	// lastRead, unless it is zero, says that an earlier router found woke, and when its last row was due.
	lastRead time.Time
}

func newChainedInput(own *spec.Spec, input int, other Join) *chainedInput {
	source := spec.Input(own, input)
	byOwnTime := own.Timed() && source.Time != "" && source.Time != "$time"
	return &chainedInput{name: source.Name, join: other.Spec, limitsClock: byOwnTime && other.Spec != nil && other.Spec.Timed()}
}

// followed reports whether each shard gets a consumer that lasts. A stream allows 1,000
// consumers for all its readers, so the rows of a join with more shards are fetched as they are needed.
func (c *chainedInput) followed() bool { return len(c.readers) <= 16 }

func (s *sourceReader) followed() bool { return s.upstream == nil || s.upstream.input.followed() }

// probePause is the least time between two looks at one shard's mark.
func (c *chainedInput) probePause() time.Duration {
	return natsx.IdlePeriod(8*natsx.InFlight, len(c.readers)) / 8
}

// subscribe returns the join that an input reads, once that exists.
func (r *router) subscribe(ctx context.Context, name string) (Join, error) {
	for told := false; ; told = true {
		join, err := r.Joins.Subscribe(ctx, name)
		if !errors.Is(err, joinbucket.ErrNoJoin) {
			return join, err
		}
		if !told {
			r.Logger.Warn("waiting for the join that this one reads to be created", "reads", name)
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return Join{}, ctx.Err()
		}
	}
}

// reportRead tells each join that this one reads which of its rows it may delete.
func (r *router) reportRead(ctx context.Context) {
	for _, name := range spec.JoinsRead(r.Spec) {
		next, err := r.firstNeeded(ctx, name)
		if err == nil {
			err = r.Joins.ReportRead(ctx, name, next)
		}
		if err != nil && ctx.Err() == nil {
			r.Logger.Warn("cannot tell the join that this one reads how far it has come", "reads", name, "error", err)
		}
	}
}

// firstNeeded returns the sequence of a join's first row that some shard has not been sent.
func (r *router) firstNeeded(ctx context.Context, join string) (uint64, error) {
	first, told := natsx.Forever, r.toldCursors()
	for _, s := range r.readers {
		if s.upstream == nil || s.upstream.input.join.Name != join {
			continue
		}
		first = min(first, s.extent.Last+1)
		next, err := s.stream.Next(ctx, shardlog.SentTo(told, s.name, s.origin.Start))
		if err == nil {
			first = min(first, next.Seq)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return 0, err
		}
	}
	return first, nil
}

// toldCursors returns the cursors in each shard's last bundle.
func (r *router) toldCursors() (told []shardlog.Cursors) {
	for _, o := range r.outlets {
		told = append(told, o.writer.Label().Cursors)
	}
	return told
}

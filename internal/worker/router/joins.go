package router

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// Joins is the other joins on the server. [*source.Chain] documents the methods.
type Joins interface {
	Subscribe(ctx context.Context, join string) (reader.Join, error)
	ReportRead(ctx context.Context, join string, shards int, next uint64) error
	WantAllRows(ctx context.Context, join string, shards int) (upTo uint64, _ error)
}

type storedJoins struct{ *source.Chain }

func (s storedJoins) Subscribe(ctx context.Context, name string) (reader.Join, error) {
	return joinOf(s.Chain.Subscribe(ctx, name))
}

func joinOf(stored source.ReadJoin, err error) (reader.Join, error) {
	join := reader.Join{Spec: stored.Spec}
	for _, rows := range stored.Shards {
		join.Shards = append(join.Shards, rows)
	}
	return join, err
}

// subscribe returns the join that an input reads, once that exists.
func (c *Config) subscribe(ctx context.Context, name string) (reader.Join, error) {
	for told := false; ; told = true {
		join, err := c.Joins.Subscribe(ctx, name)
		if err == nil {
			err = record.CheckReadsView(c.Spec, join.Spec)
		}
		if !errors.Is(err, joinbucket.ErrNoJoin) {
			return join, err
		}
		if !told {
			c.Logger.Warn("waiting for the join that this one reads to be created", "reads", name)
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return reader.Join{}, ctx.Err()
		}
	}
}

// awaitWholeViews has each view that a new table reads give all its rows again, if any is gone from the view's
// output stream. It waits for that, and makes those rows part of the table's load.
func (r *router) awaitWholeViews(ctx context.Context) error {
	for _, chain := range r.readers.Chains {
		lacks, err := chain.LacksRows(ctx)
		if err != nil {
			return err
		} else if !lacks {
			continue
		}
		r.Logger.Info("waiting for the view that a table reads to give all its rows again", "table", chain.Input, "reads", chain.Other.Name)
		for {
			upTo, err := r.Joins.WantAllRows(ctx, chain.Other.Name, len(chain.Shards))
			if err != nil {
				return fmt.Errorf("asking join %s for all its rows: %w", chain.Other.Name, err)
			} else if upTo > 0 {
				chain.LoadUpTo(upTo)
				break
			}
			select {
			case <-time.After(250 * time.Millisecond):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// awaitRemadeRows waits until a restored upstream join has again made the rows that the router had read. It
// returns the shards' cursors, moved to their places among the new rows.
func (r *router) awaitRemadeRows(ctx context.Context, s reader.Reader) ([]shardlog.Cursor, error) {
	name := spec.Input(r.Spec, spec.InputIndex(r.Spec, s.Input)).From.Join
	r.Logger.Warn("the join that this one reads has gone back: waiting for it to make its rows again", "reads", name)
	for {
		other, err := r.subscribe(ctx, name) // its backup may be older than this reader
		if err != nil {
			return nil, err
		}
		if r.shardsRead(name) != len(other.Shards) {
			return nil, fmt.Errorf("join %s has been restored with %d shards, so the router starts again", name, len(other.Shards))
		}
		select {
		case <-time.After(reader.CheckPeriod):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if placed, err := s.Place(ctx, r.writers.cursorsOf(s.State)); !errors.Is(err, reader.ErrNotRemade) {
			return placed, err
		}
	}
}

// shardsRead returns how many shards of another join the router reads.
func (r *router) shardsRead(join string) int {
	for _, c := range r.readers.Chains {
		if c.Other.Name == join {
			return len(c.Shards)
		}
	}
	return 0
}

// reportRead tells each upstream join how far the router has read its rows, so that the upstream join may
// delete the earlier rows.
func (r *router) reportRead(ctx context.Context) {
	for _, name := range spec.JoinsRead(r.Spec) {
		next, err := r.firstNeeded(ctx, name)
		if err == nil {
			err = r.Joins.ReportRead(ctx, name, r.shardsRead(name), next)
		}
		if err != nil && ctx.Err() == nil {
			r.Logger.Warn("cannot tell the join that this one reads how far it has come", "reads", name, "error", err)
		}
	}
}

// firstNeeded returns the sequence of a join's first row that some shard has not been sent.
func (r *router) firstNeeded(ctx context.Context, join string) (uint64, error) {
	first, told := natsx.Forever, r.writers.toldCursors()
	for _, chain := range r.readers.Chains {
		if chain.Other.Name != join {
			continue
		}
		needed, err := chain.FirstNeeded(ctx, told)
		if err != nil {
			return 0, err
		}
		first = min(first, needed)
	}
	return first, nil
}

package source

import (
	"context"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Rows is the rows of one shard of a join, as another join reads them.
type Rows struct {
	Stream
	output *output.Stream
	shard  int
}

// Mark returns the shard's mark, or ErrNotFound.
func (r *Rows) Mark(ctx context.Context) (*mark.Mark, error) {
	m, _, err := r.output.Mark(ctx, r.shard)
	return m, err
}

// ReadJoin is another join, as this one reads it.
type ReadJoin struct {
	Spec   *spec.Spec
	Shards []*Rows
}

// Chain registers a join as a reader of other joins' rows, and reports to those joins how far it has read.
type Chain struct{ join *catalog.Join }

// NewChain returns the chain of a join.
func NewChain(join *catalog.Join) *Chain { return &Chain{join} }

// Subscribe registers this join as a reader of the named join, and returns that join's settings and shards. It
// fails with [joinbucket.ErrNoJoin] if there is no such join.
func (c *Chain) Subscribe(ctx context.Context, name string) (read ReadJoin, _ error) {
	first, err := c.join.Other(ctx, name)
	if err != nil {
		return read, err
	}
	if err := c.join.CheckCycle(ctx); err != nil { // two joins may have been created at once
		return read, err
	}
	if e, err := first.Bucket.Key(ctx, names.ReaderKey(c.join.Spec.Name)); errors.Is(err, natsx.ErrNotFound) || err == nil && len(e.Data) == 0 {
		if err := first.Bucket.PutReader(ctx, c.join.Spec.Name, 0); err != nil {
			return read, err
		}
	} else if err != nil {
		return read, err
	}
	return shardsOf(first), nil
}

// Open is [Chain.Subscribe] for a reader that the named join is not to know of, and so keeps no rows for.
func (c *Chain) Open(ctx context.Context, name string) (ReadJoin, error) {
	first, err := c.join.Other(ctx, name)
	if err != nil {
		return ReadJoin{}, err
	}
	return shardsOf(first), nil
}

func shardsOf(first *catalog.Join) ReadJoin {
	read, name := ReadJoin{Spec: first.Spec}, first.Spec.Name
	stream, out := first.NATS.Stream(names.OutStream(name)), output.New(first, false)
	for n := range first.Topology().Count() {
		read.Shards = append(read.Shards, &Rows{Stream{first, stream, names.Out(name, n)}, out, n})
	}
	return read
}

// ReportRead tells another join that this one needs none of its output before a sequence. It does
// nothing if the other join has more than the shards that are being read, since their rows would be deleted unread.
func (c *Chain) ReportRead(ctx context.Context, name string, shards int, next uint64) error {
	first, err := c.join.Other(ctx, name)
	if err != nil || first.Topology().Count() > shards {
		return err
	}
	return first.Bucket.PutReader(ctx, c.join.Spec.Name, next)
}

// WantAllRows is [joinbucket.Bucket.WantAllRows] of another join. It fails with [names.ErrGrown] if that
// join has more than the shards that are being read.
func (c *Chain) WantAllRows(ctx context.Context, name string, shards int) (upTo uint64, _ error) {
	first, err := c.join.Other(ctx, name)
	if err != nil {
		return 0, err
	}
	if upTo, err = first.Bucket.WantAllRows(ctx, c.join.Spec.Name); err != nil {
		return 0, err
	}
	// The shards are counted after the answer is read, so that they include all that have given the rows.
	now, err := first.StoredTopology(ctx)
	if err == nil && now.Count() > shards {
		err = names.ErrGrown
	}
	return upTo, err
}

// Unsubscribe undoes [Chain.Subscribe], if there is anything to undo.
func (c *Chain) Unsubscribe(ctx context.Context, name string) error {
	first, err := c.join.Other(ctx, name)
	if errors.Is(err, joinbucket.ErrNoJoin) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = first.Bucket.PutKey(ctx, names.ReaderKey(c.join.Spec.Name), nil)
	return err
}

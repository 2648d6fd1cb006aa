package reader

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Join is an upstream join: a join whose rows the router reads as an input.
type Join struct {
	Spec   *spec.Spec
	Shards []RowSource
}

// RowSource is the rows of one shard of another join. [*source.Rows] documents the methods.
type RowSource interface {
	Source
	Mark(ctx context.Context) (*mark.Mark, error)
}

// Chain is a source or a table that reads the rows of another join, the upstream join. It passes the upstream
// join's event time on to the reading join.
//
// Rows are read in the order that they became due. On a backlog that order says little about their event
// times: one upstream shard may be days ahead of the next. So each bundle tells the shard that receives it to
// keep its clock at or before the earliest event time that an unread row may have.
type Chain struct {
	Input  string
	Other  *spec.Spec
	Shards []*Rows // a reader for each shard of the other join

	// copiesView says that the input is a table that is to have every row of a view.
	copiesView bool
	// foundWhole says that LacksRows found all the view's rows, so any that goes before it is read is missed.
	foundWhole bool
	// limitsClock says that the input and the other join both go by the times in their records.
	limitsClock bool
	// woke is the log time at which the upstream join became active: one of its shards held or received a
	// record after all had been silent. It is zero while all are silent.
	woke time.Time
	// lastRead is set while woke comes from an earlier router and has not been checked. It is the due time of
	// the last row that the earlier router read.
	lastRead time.Time
}

// newChain gives each shard's reader a copy of the input's state.
func newChain(own *spec.Spec, input *spec.Source, state State, other Join) *Chain {
	byOwnTime := own.Timed() && input.Time != "" && input.Time != "$time"
	c := &Chain{Input: input.Name, Other: other.Spec, limitsClock: byOwnTime && other.Spec != nil && other.Spec.Timed()}
	c.copiesView = state.Table != nil && input.From.Start == "all" && other.Spec != nil && spec.FormOf(other.Spec) == spec.FormView
	state.Origin.Stamp = 0 // the stamp of the whole output stream says nothing of one shard's rows
	for n, rows := range other.Shards {
		state.stream, state.CursorName = rows, names.RowCursor(input.Name, n)
		c.Shards = append(c.Shards, &Rows{State: new(state), source: rows, chain: c})
	}
	return c
}

// LacksRows reports whether the input is a table that has yet to begin reading a view, and the view's first rows
// are gone. A view gives a row only when the row changes, so the table would lack the keys that have been quiet.
func (c *Chain) LacksRows(ctx context.Context) (bool, error) {
	if !c.copiesView || slices.ContainsFunc(c.Shards, func(r *Rows) bool { return r.stored.Seq > 0 }) {
		return false, nil
	}
	for _, r := range c.Shards {
		m, err := r.source.Mark(ctx)
		if errors.Is(err, natsx.ErrNotFound) || err == nil && m.Counts.StoredRows() == 0 {
			continue
		} else if err != nil {
			return false, err
		}
		first, err := r.stream.Next(ctx, r.Origin.Start)
		if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return false, err
		}
		if err != nil || firstNumber(&first) != 1 {
			return true, nil
		}
	}
	c.foundWhole = true
	return false, nil
}

// LoadUpTo extends a table's load to a sequence of the upstream join's output stream. Call it before the first pass.
func (c *Chain) LoadUpTo(seq uint64) {
	for _, r := range c.Shards {
		r.Cursor.Loaded = seq
	}
}

// FirstNeeded returns the sequence of the oldest upstream row that some shard of the reading join has not been
// sent. told has the cursors in the last bundle of each of the reading join's shards.
func (c *Chain) FirstNeeded(ctx context.Context, told []shardlog.Cursors) (uint64, error) {
	first := natsx.Forever
	for _, r := range c.Shards {
		first = min(first, r.extent.Last+1)
		next, err := r.stream.Next(ctx, shardlog.SentTo(told, r.CursorName, r.Origin.Start))
		if err == nil {
			first = min(first, next.Seq)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return 0, err
		}
	}
	return first, nil
}

// checkShards takes the number of shards that one of the upstream join's rows or marks gives, or zero. If there
// are shards that have no reader, the router must start again before its time passes their rows.
func (c *Chain) checkShards(shards int) error {
	if shards > len(c.Shards) {
		return fmt.Errorf("reading join %s: %w", c.Other.Name, names.ErrGrown)
	}
	return nil
}

// hasConsumers reports whether each upstream shard is read through a long-lived consumer. A stream allows
// 1,000 consumers for all its readers, so the rows of a join with over 16 shards are fetched on demand.
func (c *Chain) hasConsumers() bool { return len(c.Shards) <= 16 }

// probePause is the least time between two reads of one shard's mark.
func (c *Chain) probePause() time.Duration {
	return natsx.IdlePeriod(8*natsx.InFlight, len(c.Shards)) / 8
}

// earliest returns the earliest event time that an unread row of the upstream join may have. The reading
// join's clock must not pass that time. limited is false, and there is no such limit, if the chain does not go
// by event time or if every upstream shard is silent. A shard is silent when it holds no records and has not
// received any lately.
//
// Silent shards are left out of the result, or a shard that gets no records would hold the clock back for
// ever. The exception is when one upstream shard becomes active after all were silent. The other shards may be
// about to get records too, so they still count for the length of the upstream join's idle setting.
func (c *Chain) earliest() (earliest int64, limited bool) {
	if !c.limitsClock {
		return 0, false
	}
	if !slices.ContainsFunc(c.Shards, (*Rows).hasWork) {
		c.lastRead = time.Time{}
		c.setWoke(time.Time{})
		return 0, false
	}
	c.checkInherited()
	if c.woke.IsZero() {
		c.setWoke(slices.MinFunc(c.Shards, func(a, b *Rows) int { return a.completeTo.Compare(b.completeTo) }).completeTo)
	}
	unknown := c.woke.IsZero() || !c.lastRead.IsZero()
	earliest = math.MaxInt64
	for _, r := range c.Shards {
		if r.hasWork() || unknown || r.completeTo.Before(c.woke.Add(c.Other.Idle)) {
			earliest = min(earliest, r.frontier.Earliest)
		}
	}
	return earliest, true
}

func (c *Chain) setWoke(woke time.Time) {
	c.woke = woke
	for _, r := range c.Shards {
		r.Cursor.Woke = woke.UTC()
	}
}

// inherit restores c.woke from the cursors that earlier routers stored. Otherwise each start of a router would
// look as if the upstream join had just become active, which would delay timeouts, and give rows different due
// times after a restore.
func (c *Chain) inherit(told []shardlog.Cursors) {
	for _, cursors := range told {
		for _, r := range c.Shards {
			cursor := cursors[r.CursorName]
			if due := time.Unix(0, cursor.LastRow.Due); !cursor.Woke.IsZero() && due.After(c.lastRead) {
				c.lastRead = due
				c.setWoke(cursor.Woke)
			}
		}
	}
}

// checkInherited clears a c.woke that came from an earlier router, if the upstream join may have fallen silent
// since. c.woke is kept only if the earlier router's last row and the first time that this router reaches are
// closer together than the upstream join's idle setting.
func (c *Chain) checkInherited() {
	if c.lastRead.IsZero() {
		return
	}
	next := slices.MinFunc(c.Shards, func(a, b *Rows) int { return a.firstTime.Compare(b.firstTime) }).firstTime
	if next.IsZero() {
		return // a shard has yet to be heard from
	}
	if !next.Before(c.lastRead.Add(c.Other.Idle)) {
		c.setWoke(time.Time{})
	}
	c.lastRead = time.Time{}
}

package reader

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Join is another join, as this one reads it.
type Join struct {
	Spec   *spec.Spec
	Shards []RowSource
}

// RowSource is the rows of one shard of another join. [*source.Rows] documents the methods.
type RowSource interface {
	Source
	Mark(ctx context.Context) (*mark.Mark, error)
}

// Chain is a source or a table that reads another join. It passes that join's event time on.
//
// Rows come in the order that they became due, which on a backlog says little about the
// times in them: one shard of the other join may be days ahead of the next. So each
// bundle limits its shard's clock to the earliest time that a row still to come may have.
type Chain struct {
	Input  string
	Other  *spec.Spec
	Shards []*Rows // a reader for each shard of the other join

	// limitsClock says that the input and the other join both go by the times in their records.
	limitsClock bool
	// woke is the log time at which a shard of the other join had work after all had been silent, or zero while they are.
	woke time.Time
	// lastRead, unless it is zero, says that an earlier router found woke, and when its last row was due.
	lastRead time.Time
}

// newChain gives each shard's reader a copy of the input's state.
func newChain(own *spec.Spec, input *spec.Source, state State, other Join) *Chain {
	byOwnTime := own.Timed() && input.Time != "" && input.Time != "$time"
	c := &Chain{Input: input.Name, Other: other.Spec, limitsClock: byOwnTime && other.Spec != nil && other.Spec.Timed()}
	state.Origin.Stamp = 0 // that of the whole output stream says nothing of one shard's rows
	for n, rows := range other.Shards {
		state.stream, state.CursorName = rows, names.RowCursor(input.Name, n)
		c.Shards = append(c.Shards, &Rows{State: new(state), source: rows, chain: c})
	}
	return c
}

// FirstNeeded returns the sequence of the other join's first row that some shard has not been
// sent. told has the cursors in each shard's last bundle.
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

// hasConsumers reports whether each shard gets a consumer that lasts. A stream allows 1,000
// consumers for all its readers, so the rows of a join with more shards are fetched as they are needed.
func (c *Chain) hasConsumers() bool { return len(c.Shards) <= 16 }

// probePause is the least time between two reads of one shard's mark.
func (c *Chain) probePause() time.Duration {
	return natsx.IdlePeriod(8*natsx.InFlight, len(c.Shards)) / 8
}

// earliest returns the earliest event time that an unread row may have, if any shard has work.
//
// A silent shard is left out, or a shard that gets no records would hold the clock for ever.
// But when the first shard wakes, the others have the join's idle time to wake too.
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

// inherit takes from the shards' cursors when the other join woke, so that a router's start does
// not count as a waking. That would delay timeouts, and give rows other due times after a restore.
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

// checkInherited drops an inherited waking if the other join may have been silent since,
// which it cannot have been between two rows that are less than its idle time apart.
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

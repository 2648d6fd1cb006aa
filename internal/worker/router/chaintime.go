package router

import (
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// This is how event time passes through a chain.
//
// Rows come in the order that they became due, which on a backlog says little about the
// times in them: one shard of the other join may be days ahead of the next. So each
// bundle limits its shard's clock to the earliest time that a row still to come may have.

// clockLimits returns those for the rows that have not been read, by source.
func (r *router) clockLimits() shardlog.ClockLimits {
	var limits shardlog.ClockLimits
	for _, c := range r.chained {
		if earliest, limited := c.earliest(); limited {
			limits = limits.Lower(c.name, earliest)
		}
	}
	return limits
}

// earliest returns the least that the other join's shards say, if any of them has work.
//
// A silent shard is left out, or one that gets no records would hold the clock for ever.
// But when the first shard wakes, the others have the join's idle time to do so too.
func (c *chainedInput) earliest() (earliest int64, limited bool) {
	if !c.limitsClock {
		return 0, false
	}
	if !slices.ContainsFunc(c.readers, (*sourceReader).hasWork) {
		c.lastRead = time.Time{}
		c.setWoke(time.Time{})
		return 0, false
	}
	c.checkInherited()
	if c.woke.IsZero() {
		c.setWoke(slices.MinFunc(c.readers, func(a, b *sourceReader) int { return a.clear.Compare(b.clear) }).clear)
	}
	earliest = math.MaxInt64
	for _, s := range c.readers {
		if s.hasWork() || c.woke.IsZero() || !c.lastRead.IsZero() || s.clear.Before(c.woke.Add(c.join.Idle)) {
			earliest = min(earliest, s.upstream.frontier.Earliest)
		}
	}
	return earliest, true
}

func (c *chainedInput) setWoke(woke time.Time) {
	c.woke = woke
	for _, s := range c.readers {
		s.cursor.Woke = woke.UTC()
	}
}

// inherit takes from the shards' cursors when the other join woke, so that a router's start does
// not count as a waking. That would delay timeouts, and give rows other due times after a restore.
func (c *chainedInput) inherit(told []shardlog.Cursors) {
	for _, cursors := range told {
		for _, s := range c.readers {
			cursor := cursors[s.name]
			if due := time.Unix(0, cursor.LastRow.Due); !cursor.Woke.IsZero() && due.After(c.lastRead) {
				c.lastRead = due
				c.setWoke(cursor.Woke)
			}
		}
	}
}

// checkInherited drops an inherited waking if the other join may have been silent since,
// which it cannot have been between two rows that are less than its idle time apart.
func (c *chainedInput) checkInherited() {
	if c.lastRead.IsZero() {
		return
	}
	next := slices.MinFunc(c.readers, func(a, b *sourceReader) int { return a.upstream.firstTime.Compare(b.upstream.firstTime) }).upstream.firstTime
	if next.IsZero() {
		return // a shard has yet to be heard from
	}
	if !next.Before(c.lastRead.Add(c.join.Idle)) {
		c.setWoke(time.Time{})
	}
	c.lastRead = time.Time{}
}

// reachRowTime notes a log time that no unread row is due before.
func (s *sourceReader) reachRowTime(t time.Time) {
	if s.clear = t; s.upstream.firstTime.IsZero() {
		s.upstream.firstTime = t
	}
}

// hasWork reports whether the reader's shard of the other join holds records, or has lately had one.
func (s *sourceReader) hasWork() bool { return s.upstream.frontier.HoldsAt(s.clear) }

// add puts a reader's item in the next bundle, which keeps the shard's clock behind it if it is a row.
func (o *outlet) add(s *sourceReader, item *shardlog.Item) (fits bool) {
	if u := s.upstream; u != nil && u.input.limitsClock && s.hasWork() {
		o.writer.LimitClock(s.source, u.frontier.Earliest)
	}
	return o.writer.Add(item)
}

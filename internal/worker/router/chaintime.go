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
		c.woke = time.Time{}
		return 0, false
	}
	if c.woke.IsZero() {
		c.woke = slices.MinFunc(c.readers, func(a, b *sourceReader) int { return a.clear.Compare(b.clear) }).clear
	}
	earliest = math.MaxInt64
	for _, s := range c.readers {
		if s.hasWork() || c.woke.IsZero() || s.clear.Before(c.woke.Add(c.join.Idle)) {
			earliest = min(earliest, s.upstream.frontier.Earliest)
		}
	}
	return earliest, true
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

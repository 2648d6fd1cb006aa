package match

import "github.com/jetjoin/jetjoin/internal/spec"

// This is how event time passes from one join to another that reads its rows.

// LimitClock keeps the clock behind the earliest time that a row may have which another
// join has yet to give. It takes that time for each such source, in place of earlier limits.
func (c *Join) LimitClock(earliest map[string]int64) {
	if !c.timed || len(earliest) == 0 && c.clock.Limit == nil {
		return
	}
	var limit *clockLimit
	for i := range c.join.Sources {
		t, limited := earliest[c.join.Sources[i].Name]
		if at := earlierBy(t, int64(c.join.Lateness)); limited && (limit == nil || at < limit.At) {
			limit = &clockLimit{At: at, Source: i}
		}
	}
	c.clock.setLimit(limit)
	c.expire()
}

// Frontier returns a time that no record of a later row is dated before, unless it comes
// late, and the log time at which the shard falls silent if it gets no record. Both are
// zero without event time.
func (c *Join) Frontier() (earliest, until int64) {
	if !c.timed {
		return 0, 0
	}
	switch limit := c.clock.Limit; {
	case c.store.count+c.pending.store.count > 0:
		return c.earliest(), forever
	case limit != nil && c.clock.nextSilence(c.join) == forever: // only the other join can wake it
		return max(c.earliest(), limit.At), forever
	case limit != nil:
		return c.earliest(), forever
	}
	for _, s := range c.clock.Sources {
		until = max(until, s.Heard+int64(c.join.Idle))
	}
	return c.earliest(), until
}

// Earliest is the first result of [Join.Frontier] for a row and all later ones.
func (o *outcome) Earliest() int64 { return o.core.earliest() }

func (c *Join) earliest() int64 {
	earliest := c.swept
	if c.timers.count > 0 {
		earliest = min(earliest, earlierBy(max(c.timers.soonest, earlierBy(c.swept, 1)), c.reach.wait+c.reach.skew))
	}
	if row := c.pending.oldest(); row != nil {
		var held int64 // how long before the match one of its records can be dated
		if len(c.join.Sources) > 1 {
			held = 2*int64(spec.WholeWait(c.join)) + 1
		}
		earliest = min(earliest, earlierBy(row.made.now, held))
	}
	return earliest
}

// reach is how far before its deadline a record that waits by the clock can be dated.
type reach struct {
	wait int64 // the most from the time that a record is filed under to its deadline
	skew int64 // the most from its own time to that, which in match: one is its group's start
}

// earlierBy subtracts a duration from a time that may be never.
func earlierBy(t, d int64) int64 { return max(t, never+d) - d }

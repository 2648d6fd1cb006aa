package match

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A record that arrives behind the clock cannot wait by it: its partner may be just as
// late, and a moment after it. So it is first put on hold, in the log's time. After
// that it waits by the clock like any other, if there is anything left to wait.

// holdsLate reports whether late records are held.
func (c *Join) holdsLate() bool { return c.timed && !c.byV1() }

// holdIfLate puts r on hold if it has arrived behind the clock.
func (c *Join) holdIfLate(r ref) bool {
	rec := c.store.slot(r)
	if rec.time >= c.clock.Now || !c.holdsLate() {
		return false
	}
	if rec.flags |= late; rec.time+int64(c.waits[rec.source]) < c.clock.Now {
		rec.flags |= overdue
	}
	if rec.flags&refed == 0 && c.hasMissedPartner(r) {
		c.departed.tooLate++
	}
	c.waitOn(&c.holds, r, c.clock.Log+int64(c.waits[rec.source])+int64(c.join.Idle))
	return true
}

// hasMissedPartner reports whether a record that r would have matched is known to have departed.
func (c *Join) hasMissedPartner(r ref) bool {
	if c.departed.Count == 0 {
		return false
	}
	rec, key := c.store.slot(r), keySum(c.store.key(r))
	for source := range c.join.Sources {
		var w window
		switch wait := int64(c.waits[source]); {
		case source == int(rec.source):
			continue
		case c.join.Match == spec.MatchOne:
			w = window{rec.time - wait, rec.time + wait}
		case rec.source == anchor:
			w = windowed{c}.window(r, source)
		case source == anchor:
			w = windowed{c}.anchorWindow(r)
		default:
			continue
		}
		if c.departed.find(key, source, w) != nil {
			return true
		}
	}
	return false
}

// TakeTooLate returns how many records have arrived, since the last call, after a partner
// had stopped waiting for them. That partner's row lacks them. The count decides nothing.
func (c *Join) TakeTooLate() (n uint64) {
	n, c.departed.tooLate = c.departed.tooLate, 0
	return n
}

// endHolds ends those that run out before a time of the log.
func (c *Join) endHolds(before int64) {
	for r := c.holds.due(before); r != none && !c.stopped; r = c.holds.due(before) {
		for end := c.store.slot(r).deadline + 1; r != none; r = c.holds.due(end) {
			c.endHold(r)
		}
		c.expire()
	}
}

func (c *Join) endHold(r ref) {
	rec := c.store.slot(r)
	if c.join.Match == spec.MatchOne {
		c.wait(r, rec.time+int64(c.join.Timeout))
	} else {
		c.wait(r, rec.time+int64(c.waits[rec.source]))
	}
}

// cutHoldShort makes room in a full shard.
func (c *Join) cutHoldShort(r ref) {
	if c.store.slot(r).flags&(late|joined) == late {
		c.buryLate(r, 0, "so was the first to go when the shard passed max_waiting")
		return
	}
	c.endHold(r) // it has its row, or was only kept for a late anchor
	c.expire()
}

// judgeLate says why a record whose wait is over is a late dead letter, or is empty if
// it is none. Its arguments are those of [Join.mayHaveMissed].
func (c *Join) judgeLate(r ref, sources, missing sourceSet, at func(source int) window) string {
	switch rec, noRow := c.store.slot(r), missing&c.required != 0; {
	case rec.flags&overdue != 0 && (noRow || missing == c.others(int(rec.source))):
		return "no matching record arrived while it was held"
	case !noRow && c.mayHaveMissed(r, sources, missing, at):
		return "a row of it could lack a partner that had expired by then"
	}
	return ""
}

// buryLate releases a late record that is in no row.
func (c *Join) buryLate(r ref, missing sourceSet, why string) {
	c.depart(r)
	c.bury(r, record.Late, missing, "the record arrived late, and "+why)
}

// tracksDepartures reports whether a row of this join can lack a partner and yet be made.
func (c *Join) tracksDepartures() bool {
	return c.holdsLate() && (c.join.Match == spec.MatchCollect || c.required != c.others(0)|only(0))
}

// depart notes that r will be no later record's partner.
func (c *Join) depart(r ref) {
	if rec := c.store.slot(r); c.tracksDepartures() {
		c.departed.add(departure{Key: keySum(c.store.key(r)), Source: rec.source, Time: rec.time})
	}
}

// mayHaveMissed reports whether a late record may have come too late for a partner
// from one of some sources. at gives the times at which each would have matched.
//
// A record that is fed again is old, so whether it has is mostly forgotten. Where it
// has found a partner from the source, it is given the benefit of that doubt.
func (c *Join) mayHaveMissed(r ref, sources, missing sourceSet, at func(source int) window) bool {
	rec := c.store.slot(r)
	for source := range c.join.Sources {
		if rec.flags&late == 0 || !sources.has(source) {
			continue
		}
		doubted := rec.flags&refed == 0 || missing.has(source)
		if w := at(source); doubted && c.departed.Forgotten.meets(w) || c.departed.find(keySum(c.store.key(r)), source, w) != nil {
			return true
		}
	}
	return false
}

package match

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Raise moves the state of a core that has replayed an earlier version to a new core, which
// decides by the newest. What is computed of its records is then as a restore would find it.
func (c *Join) Raise() error {
	if !c.byV2() {
		return nil
	}
	for _, t := range c.tables {
		t.Newest = min(t.Newest, t.Changed) // no change counts by a time after its arrival
	}
	return c.moveTo(version.Newest, c.join)
}

// startTracking doubts all of the past, if departures are tracked now and were not.
func (c *Join) startTracking(tracked bool) {
	if !tracked && c.tracksDepartures() && c.clock.Now != never {
		c.departed.Forgotten.cover(never, c.clock.Now)
	}
}

// Reconfigure moves the core's state to a new core with other settings, after
// which the old one is of no use. Running deadlines stay as they are, and so do
// the rules.
func (c *Join) Reconfigure(join *spec.Spec) error {
	if err := spec.CheckFixed(join, c.join); err != nil {
		return err
	}
	return c.moveTo(c.rules, join)
}

func (c *Join) moveTo(rules version.Number, join *spec.Spec) error {
	next := c
	c = new(*c)
	if err := next.reset(rules, join, c.shard, c.emit); err != nil {
		return err
	}
	next.clock, next.departed, next.fromFiles, next.reader.Now = c.clock, c.departed, c.fromFiles, c.reader.Now
	next.swept, next.reach.skew = c.swept, c.reach.skew
	next.startTracking(c.tracksDepartures())
	next.seen.inherit(&c.seen)
	for r := c.store.oldest; r != none; r = c.store.oldest {
		if err := next.adopt(c.store.slot(r), c.store.contents(r)); err != nil {
			return err
		}
		c.store.remove(r) // so that the two never hold everything twice
	}
	for i, t := range c.tables {
		next.tables[i].tableState = t.tableState
		for e := range t.entries.All() {
			if err := next.carryEntry(next.tables[i], e, c, t); err != nil {
				return err
			}
		}
		t.clear()
	}
	for row := range c.pending.all {
		stored := c.describeRow(row)
		for _, r := range row.members {
			if err := next.adoptMember(&stored, c.pending.store.slot(r), c.pending.store.contents(r)); err != nil {
				return err
			}
		}
		if err := next.adoptRow(&stored); err != nil {
			return err
		}
	}
	return nil
}

func (s *seen) inherit(from *seen) {
	s.forgotten = from.forgotten
	for source, own := range from.sources {
		for _, one := range own.queue {
			if s.dedupes(source) {
				s.add(source, one)
			}
		}
	}
}

// adopt takes over a waiting record from another core.
func (c *Join) adopt(was *slot, held contents) error {
	r, err := c.copyIn(&c.store, was, held)
	if err == nil {
		c.index.meet(r, c.group)
		c.waitLike(r, was)
	}
	return err
}

// copyIn stores another core's record, with its fields as this one's settings have them.
func (c *Join) copyIn(to *store, was *slot, held contents) (_ ref, err error) {
	c.passing = c.recordOf(int(was.source), held)
	c.passing.Stored = timeOf(was.stored)
	if held.data, err = c.reader.Scan(int(was.source), &c.passing); err != nil {
		return none, err
	}
	return c.keep(to, slot{
		seq: was.seq, index: was.index, source: was.source, time: was.time, stored: was.stored,
		attempts: was.attempts, flags: was.flags,
	}, &held), nil
}

// carryEntry takes over an entry of another core's table. A whole record is put to a where or
// a delete_when that may now judge it otherwise, unless another could have to take its place.
func (c *Join) carryEntry(t *lookupTable, e table.Entry, from *Join, was *lookupTable) error {
	rec, whole := from.recordOfEntry(was, &e, contentsOfEntry(&e)), len(was.Fields) == 0
	sameTerms := from.rules == c.rules && was.Where == t.Where && was.DeleteWhen == t.DeleteWhen && slices.Equal(was.Compute, t.Compute)
	if whole && !sameTerms && t.Where+t.DeleteWhen != "" && !e.Removal() && !t.options.Origins {
		if found := c.reader.Read(&rec); found.Filtered || found.Removes && found.Reason == "" {
			rec.Data = nil
		}
	}
	return c.adoptEntry(t, e, &rec, whole)
}

// adoptEntry takes over a table's entry, whose record has no data if it is a removal.
// whole says that it was kept without fields.
func (c *Join) adoptEntry(t *lookupTable, e table.Entry, rec *record.Record, whole bool) error {
	if e.Value = nil; len(rec.Data) > 0 {
		data, err := c.reader.NarrowAgain(t.input, rec, whole)
		if err != nil {
			return err
		}
		e.Value = c.entryValue(t, rec, data)
	}
	t.entries.Load(&e)
	return nil
}

package match

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Add takes a record, or a table's change, that arrived at the time of the latest Tick.
// It keeps no reference to rec. The caller must leave out redeliveries: each call is a new record.
func (c *Join) Add(rec *record.Record) { c.add(rec, false) }

// AddAgain is Add for the record of a dead letter.
func (c *Join) AddAgain(rec *record.Record) { c.add(rec, true) }

func (c *Join) add(rec *record.Record, again bool) {
	if c.stopped {
		return
	}
	found := c.reader.Read(rec)
	switch {
	case found.Source >= len(c.join.Sources):
		c.addChange(rec, found)
	case found.Filtered:
		c.settle(operator.Filtered, rec, found.Source, found.RawKey).report()
	case len(found.RawKey) > 0 && found.Shard != c.shard:
		c.refuseElsewhere(rec, found)
	case found.Reason != "":
		c.refuse(rec, found.RawKey, found.Reason, found.Detail)
	case c.timed && !c.fromFiles && found.Time.UnixNano() > max(c.clock.Log, unixNano(rec.Stored))+int64(eventtime.MaxAhead):
		c.refuse(rec, found.RawKey, record.Invalid, "the record is dated "+found.Time.UTC().Format(time.RFC3339)+", over an hour after it arrived")
	case !again && c.seen.dedupes(found.Source) && c.repeats(rec, found):
		c.settle(operator.Repeated, rec, found.Source, found.RawKey).report()
	case again && c.holdsLate():
		c.enter(rec, found, refed)
	default:
		c.enter(rec, found, 0)
	}
}

// enter brings the record that the reader has just read into the join.
func (c *Join) enter(rec *record.Record, found *record.Reading, f flags) {
	switch {
	case len(found.RawKey) == 0:
		r := c.admit(rec, found, c.clock.Now, f)
		c.reportAlone(r)
		c.release(r)
		c.makeRoom()
	case c.timed:
		c.observe(found.Source, found.Time.UnixNano(), unixNano(rec.Stored))
		c.place(c.admit(rec, found, found.Time.UnixNano(), f))
	case !c.fromFiles && !c.byV1(): // a router gives a quiet shard no time, so its clock may be old
		c.place(c.admit(rec, found, max(c.clock.Now, unixNano(rec.Stored), 0), f))
	default:
		c.place(c.admit(rec, found, max(c.clock.Now, 0), f))
	}
}

// observe moves the clock by a record's own time, as far as that may be believed.
func (c *Join) observe(source int, t, stored int64) {
	switch {
	case c.fromFiles:
		c.passInSteps(t)
	case c.holdsLate():
		t = min(t, cmp.Or(stored, c.clock.Log))
	}
	if c.holdsLate() {
		c.clock.endSilence(c.join)
	}
	c.clock.observe(source, t, c.join)
	c.expire()
}

func (c *Join) contentsOf(rec *record.Record, input int, key, data []byte) contents {
	return contents{key: key, subject: c.ownSubject(rec, input), header: rec.Header, data: data}
}

// ownSubject is nil for the usual one. It is valid until the next call.
func (c *Join) ownSubject(rec *record.Record, input int) []byte {
	if rec.Subject == c.subjects[input] {
		return nil
	}
	c.topic = append(c.topic[:0], rec.Subject...)
	return c.topic
}

// keep stores a record whose data has just been scanned.
func (c *Join) keep(in *store, rec slot, held *contents) ref {
	c.noteFields(int(rec.source), held)
	c.noteUncomputed(rec.position())
	rec.hash = hashOf(held.key)
	return in.add(rec, held)
}

// noteFields completes the contents of a record whose data has just been scanned.
func (c *Join) noteFields(input int, held *contents) {
	c.computed = c.reader.AppendComputed(c.computed[:0], input)
	c.spans = c.reader.AppendSpans(c.spans[:0], input, c.computed, held.data)
	held.computed, held.spans = c.computed, c.spans
}

func (c *Join) place(r ref) {
	c.mode.arrive(r)
	c.expire() // a record behind the clock may be due already
	c.makeRoom()
}

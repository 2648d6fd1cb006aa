package state

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format"
)

// Add takes a record that arrived at the time of the latest Tick. It keeps no
// reference to rec. The caller must leave out redeliveries: each call is a new record.
func (c *Core) Add(rec *record.Record) { c.add(rec, 0) }

// AddAgain is Add for the record of a dead letter.
func (c *Core) AddAgain(rec *record.Record) {
	if c.holdsLate() {
		c.add(rec, refed)
	} else {
		c.add(rec, 0)
	}
}

func (c *Core) add(rec *record.Record, f flags) {
	if c.stopped {
		return
	}
	found := c.reader.Read(rec)
	switch {
	case len(found.RawKey) > 0 && found.Shard != c.shard:
		c.refuse(rec, found.RawKey, record.WrongShard, fmt.Sprintf(
			"the key belongs to shard %d of %d, but the record was published to shard %d", found.Shard, c.join.Shards, c.shard))
	case found.Reason != "":
		c.refuse(rec, found.RawKey, found.Reason, found.Detail)
	case c.join.Timed() && !c.fromFiles && found.Time.UnixNano() > max(c.clock.Log, unixNano(rec.Stored))+int64(eventtime.MaxAhead):
		c.refuse(rec, found.RawKey, record.Invalid, "the record is dated "+found.Time.UTC().Format(time.RFC3339)+", over an hour after it arrived")
	case len(found.RawKey) == 0:
		r := c.admit(rec, found, c.clock.Now, f)
		c.reportAlone(r)
		c.release(r)
	case c.join.Timed():
		c.observe(found.Source, found.Time.UnixNano(), unixNano(rec.Stored))
		c.place(c.admit(rec, found, found.Time.UnixNano(), f))
	case c.rules >= format.Second && !c.fromFiles: // a router gives a quiet shard no time, so its clock may be old
		c.place(c.admit(rec, found, max(c.clock.Now, unixNano(rec.Stored), 0), f))
	default:
		c.place(c.admit(rec, found, max(c.clock.Now, 0), f))
	}
}

// observe moves the clock by a record's own time, as far as that may be believed.
func (c *Core) observe(source int, t, stored int64) {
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

// admit stores the record that the reader has just read.
func (c *Core) admit(rec *record.Record, found *record.Reading, t int64, f flags) ref {
	held := contents{key: found.RawKey, header: rec.Header, data: found.Data}
	if rec.Subject != c.subjects[found.Source] {
		c.topic = append(c.topic[:0], rec.Subject...)
		held.subject = c.topic
	}
	return c.keep(slot{seq: rec.Seq, index: rec.Index, source: uint8(found.Source), flags: f, time: t, stored: unixNano(rec.Stored)}, &held)
}

// keep stores a record whose data has just been scanned.
func (c *Core) keep(rec slot, held *contents) ref {
	c.spans = c.reader.AppendSpans(c.spans[:0], int(rec.source), held.data)
	held.spans = c.spans
	rec.hash, rec.deadline = uint32(maphash.Bytes(c.seed, held.key)), never
	return c.store.add(rec, held)
}

func (c *Core) place(r ref) {
	c.mode.arrive(r)
	c.expire() // a record behind the clock may be due already
	for limit := c.join.WaitingLimit(); c.store.cost > limit && !c.stopped; {
		if r := c.holds.due(forever); r != none {
			c.cutHoldShort(r)
			continue
		}
		c.bury(c.store.oldest, record.Overflow, 0, fmt.Sprintf(
			"the shard's waiting records passed max_waiting of %s, and this was the oldest", humanize.Bytes(uint64(limit))))
	}
}

package match

import (
	"fmt"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// These are the fates of a record that finds no partner, in whichever mode.

// Refuse makes a dead letter of a record that could not be brought to the
// core whole. A table's change removes its key, if its message has that.
func (c *Join) Refuse(rec *record.Record, reason record.Reason, detail string) {
	if found := c.reader.ReadRefused(rec, reason, detail); found.Removes && found.Reaches(c.shard) {
		c.addChange(rec, found)
	} else {
		c.refuse(rec, nil, reason, detail)
	}
}

func (c *Join) refuseElsewhere(rec *record.Record, found *record.Reading) {
	c.refuse(rec, found.RawKey, record.WrongShard, fmt.Sprintf(
		"the key belongs to shard %d of %d, but the record was published to shard %d", found.Shard, c.join.Shards, c.shard))
}

func (c *Join) refuse(rec *record.Record, key []byte, reason record.Reason, detail string) {
	o := c.settle(operator.Dead, rec, spec.InputIndex(c.join, rec.Source), key)
	o.Reason, o.Detail = reason, detail
	o.report()
}

// settle starts the outcome of a record that does not enter the store.
func (c *Join) settle(kind operator.Kind, rec *record.Record, input int, key []byte) *outcome {
	o := c.blank(kind)
	o.passing, o.key, o.Members = rec, key, append(o.Members, operator.Member{Position: rec.Position, Source: input, Settled: true})
	return o
}

// bury releases r as a dead letter.
func (c *Join) bury(r ref, reason record.Reason, missing sourceSet, detail string) {
	o := c.begin(operator.Dead, missing)
	o.Reason, o.Detail = reason, detail
	o.include(r)
	o.report()
	c.release(r)
}

// giveUp releases a record that has timed out in no row.
func (c *Join) giveUp(r ref, missing sourceSet) {
	if c.join.Sources[c.store.slot(r).source].Unmatched == spec.UnmatchedDead {
		c.bury(r, record.TimedOut, missing, "no matching record from "+strings.Join(c.namesOf(missing&c.required), " or ")+" arrived in time")
		return
	}
	o := c.begin(operator.Drop, missing)
	o.include(r)
	o.report()
	c.release(r)
}

// buryIfLate releases r, which matches nothing, if its own window has closed.
func (c *Join) buryIfLate(r ref) bool {
	rec := c.store.slot(r)
	closed := rec.time + int64(c.waits[rec.source])
	if closed >= c.clock.Now {
		return false
	}
	c.bury(r, record.Late, 0, fmt.Sprintf("the record is dated %s, and the shard's clock was %s past the end of its wait when it arrived",
		formatTime(rec.time), time.Unix(0, c.clock.Now).Sub(time.Unix(0, closed))))
	return true
}

// reportAlone reports the row of a record without partners.
func (c *Join) reportAlone(r ref) {
	o := c.begin(operator.Row, c.others(int(c.store.slot(r).source)))
	o.include(r)
	o.report()
}

func formatTime(nanos int64) string { return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) }

package state

import (
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
)

// Stats describes the state of a [Core].
type Stats struct {
	Held   int       // records, those that have joined and may again included
	Bytes  int64     // what they count against max_waiting
	Oldest time.Time // when the oldest of them was stored
	Clock  time.Time // what deadlines are compared with; zero until it is known
}

// Stats describes the core's state.
func (c *Core) Stats() Stats {
	stats := Stats{Held: c.store.count, Bytes: c.store.cost, Clock: timeOf(c.clock.Now)}
	if c.store.oldest != none {
		stats.Oldest = timeOf(c.store.slot(c.store.oldest).stored)
	}
	return stats
}

// Spec returns the settings that the core decides by. Do not change them.
func (c *Core) Spec() *spec.Spec { return c.join }

// Rules returns the version of the rules that the core decides by.
func (c *Core) Rules() format.Version { return c.rules }

// Reading returns what the core found in the record last added. It is valid until
// the core changes.
func (c *Core) Reading() *record.Reading { return c.reader.Last() }

// Held is a record that a [Core] holds. It is valid until the core changes.
type Held struct {
	// Member's Settled says here that the record is in a row already.
	Member
	core *Core
}

// Held yields the records that the core holds, oldest first.
func (c *Core) Held() iter.Seq[Held] {
	return func(yield func(Held) bool) {
		for r := range c.store.all() {
			rec := c.store.slot(r)
			if !yield(Held{Member{rec.position(), int(rec.source), rec.flags&joined != 0, r}, c}) {
				return
			}
		}
	}
}

// Key returns the parts of the record's key.
func (h Held) Key() []string { return record.SplitKey(h.core.store.key(h.ref)) }

// Record returns the record itself.
func (h Held) Record() record.Record { return h.core.record(h.ref) }

// Missing returns the names of the sources that it has no partner from.
func (h Held) Missing() []string { return h.core.namesOf(h.core.mode.lacking(h.ref)) }

// Until returns the time on the shard's clock at which its wait ends.
func (h Held) Until() time.Time {
	rec := h.core.store.slot(h.ref)
	deadline := rec.deadline
	if rec.flags&onHold != 0 || h.core.mode.lacking(h.ref)&h.core.required != 0 {
		deadline = h.core.lastDeadline(h.ref)
	}
	return time.Unix(0, deadline).UTC()
}

// OnHold returns the log time until which it is kept whatever the clock says, because
// it or its anchor arrived behind that. It is zero if there is none.
func (h Held) OnHold() time.Time {
	if rec := h.core.store.slot(h.ref); rec.flags&onHold != 0 {
		return timeOf(rec.deadline)
	}
	return time.Time{}
}

func (c *Core) record(r ref) record.Record {
	rec, held := c.store.slot(r), c.store.contents(r)
	subject := c.subjects[rec.source]
	if len(held.subject) > 0 {
		subject = string(held.subject)
	}
	return record.Record{
		Position: rec.position(), Source: c.join.Sources[rec.source].Name,
		Subject: subject, Header: held.header, Stored: timeOf(rec.stored), Data: held.data,
	}
}

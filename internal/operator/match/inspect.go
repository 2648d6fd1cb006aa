package match

import (
	"cmp"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Summary describes the core's state.
func (c *Join) Summary() operator.Summary {
	stats := operator.Summary{Held: c.store.count + c.pending.store.count, Bytes: c.cost(), Clock: timeOf(c.clock.Now)}
	for _, s := range [...]*store{&c.store, &c.pending.store} {
		if s.oldest == none {
			continue
		}
		if stored := timeOf(s.slot(s.oldest).stored); stats.Oldest.IsZero() || stored.Before(stats.Oldest) {
			stats.Oldest = stored
		}
	}
	return stats
}

// Size is about how large the core's whole state is, in memory or in a snapshot.
func (c *Join) Size() int64 {
	size := c.cost()
	for _, t := range c.tables {
		size += t.entries.Size().Bytes
	}
	return size
}

// Forgotten counts the records that dedupe had to forget early, for max_waiting.
func (c *Join) Forgotten() uint64 { return c.seen.forgotten }

// Spec returns the settings that the core decides by. Do not change them.
func (c *Join) Spec() *spec.Spec { return c.join }

// Rules returns the version of the rules that the core decides by.
func (c *Join) Rules() version.Number { return c.rules }

// Held is a record that a [Join] holds. It is valid until the core changes.
type Held struct {
	// Member's Settled says here that the record is in a row already.
	operator.Member
	core *Join
	row  *pendingRow // nil unless it waits in a row, for a table
}

func (h Held) store() *store {
	if h.row != nil {
		return &h.core.pending.store
	}
	return &h.core.store
}

// Held yields the records that wait for partners, oldest first, and then those of each
// row that waits for a table. One record may be in several of those, and wait as well.
func (c *Join) Held() iter.Seq[Held] {
	return func(yield func(Held) bool) {
		for _, s := range [...]*store{&c.store, &c.pending.store} {
			var row *pendingRow
			for r := range s.all() {
				if s == &c.pending.store {
					row = cmp.Or(c.pending.rows[r], row)
				}
				if rec := s.slot(r); !yield(Held{operator.NewMember(rec.position(), int(rec.source), rec.flags&joined != 0, uint32(r)), c, row}) {
					return
				}
			}
		}
	}
}

// Key returns the parts of the record's key.
func (h Held) Key() []string { return record.SplitKey(h.store().key(refOf(h.Member))) }

// Record returns the record itself.
func (h Held) Record() record.Record { return h.core.record(h.store(), refOf(h.Member)) }

// Missing returns the names of the sources that it has no partner from, or of the table that it waits for.
func (h Held) Missing() []string {
	if h.row != nil {
		return []string{h.row.line.first.obstacle.table.Name}
	}
	return h.core.namesOf(h.core.mode.lacking(refOf(h.Member)))
}

// Lookup returns the table that its row waits for, if it does. The key is the one that
// the table lacks, or nil if the row waits for a later change, or behind another row.
func (h Held) Lookup() (table string, key []string, behind bool) {
	if h.row == nil {
		return "", nil, false
	}
	first := h.row.line.first
	return first.obstacle.table.Name, record.SplitKey([]byte(h.row.obstacle.key)), first != h.row
}

// Until returns the time at which its wait ends: on the shard's clock or, if it waits
// for a table, in the log's time.
func (h Held) Until() time.Time {
	if h.row != nil {
		return timeOf(h.row.line.first.order(byDeadline))
	}
	rec := h.core.store.slot(refOf(h.Member))
	deadline := rec.deadline
	if rec.flags&onHold != 0 || h.core.mode.lacking(refOf(h.Member))&h.core.required != 0 {
		deadline = h.core.lastDeadline(refOf(h.Member))
	}
	return time.Unix(0, deadline).UTC()
}

// OnHold returns the log time until which it is kept whatever the clock says, because
// it or its anchor arrived behind that. It is zero if there is none.
func (h Held) OnHold() time.Time {
	if rec := h.store().slot(refOf(h.Member)); rec.flags&onHold != 0 {
		return timeOf(rec.deadline)
	}
	return time.Time{}
}

func (c *Join) record(in *store, r ref) record.Record {
	slot := in.slot(r)
	rec := c.recordOf(int(slot.source), in.contents(r))
	rec.Position, rec.Stored = slot.position(), timeOf(slot.stored)
	return rec
}

func (c *Join) recordOf(input int, held contents) record.Record {
	subject := c.subjects[input]
	if len(held.subject) > 0 {
		subject = string(held.subject)
	}
	return record.Record{Source: spec.Input(c.join, input).Name, Subject: subject, Header: held.header, Data: held.data}
}

var _ operator.Operator = (*Join)(nil)

// Stats describes the core's state.
func (c *Join) Stats() operator.Stats {
	stats := operator.Stats{Summary: c.Summary(), LogTime: c.LogTime(), Forgotten: c.Forgotten(), Tables: c.Tables()}
	stats.Frontier.Earliest, stats.Frontier.Until = c.Frontier()
	if source, until := c.Slowest(); !until.IsZero() {
		stats.Slowest = operator.Slowest{Source: c.join.Sources[source].Name, Until: until}
	}
	return stats
}

// Unsettled yields the records that are held and in no row yet.
func (c *Join) Unsettled() iter.Seq[operator.Member] {
	return func(yield func(operator.Member) bool) {
		for held := range c.Held() {
			if !held.Settled && !yield(held.Member) {
				return
			}
		}
	}
}

package match

import (
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Spec implements [operator.Status].
func (j *Join) Spec() *spec.Spec { return j.join }

// Rules implements [operator.Status].
func (j *Join) Rules() version.Number { return j.rules }

// Reader implements [operator.Status].
func (j *Join) Reader() *record.Reader { return j.reader }

// Size implements [operator.Status].
func (j *Join) Size() int64 { return j.budget.used() + j.waiting.MemoriesSize() + j.tables.Size() }

// FullTable implements [operator.Status].
func (j *Join) FullTable() *spec.Table { return j.tables.Full() }

// Copies implements [operator.Status].
func (j *Join) Copies() map[string][]tablestats.Copy { return j.tables.Copies() }

// TakeTooLate implements [operator.Status].
func (j *Join) TakeTooLate() (n uint64) {
	n, j.late.tooLate = j.late.tooLate, 0
	return n
}

// Stats implements [operator.Status].
func (j *Join) Stats() operator.Stats {
	summary := j.Summary()
	return operator.Stats{
		Summary: summary, LogTime: clock.Time(j.clock.Log), Forgotten: j.seen.Forgotten(), Tables: j.tables.Stats(),
		Frontier: j.clock.Frontier(j.out.outcome.Earliest(), summary.Held > 0), Slowest: j.clock.Slowest(),
	}
}

// Summary returns the part of Stats that takes no memory to find.
func (j *Join) Summary() operator.Summary {
	summary := operator.Summary{Bytes: j.budget.used(), Clock: clock.Time(j.clock.Now)}
	summary.Held, summary.Oldest = j.waiting.Len()+j.tables.Waiting.Len(), clock.Time(j.waiting.OldestStored())
	if _, stored, waits := j.tables.Waiting.OldestTimes(); waits && (summary.Oldest.IsZero() || clock.Time(stored).Before(summary.Oldest)) {
		summary.Oldest = clock.Time(stored)
	}
	return summary
}

// Versions returns what the named table holds for a key, earliest first. The versions are valid
// until the Join changes.
func (j *Join) Versions(table string, key []string) []lookup.Version {
	return j.tables.OfInput(spec.InputIndex(j.join, table)).Versions(key)
}

// Unsettled implements [operator.Status].
func (j *Join) Unsettled() iter.Seq[operator.Member] {
	return func(yield func(operator.Member) bool) {
		for held := range j.Held() {
			if !held.Settled && !yield(held.Member) {
				return
			}
		}
	}
}

// CountUnsettled returns, by source, how many records no outcome has settled yet, in both parts of the state.
func (j *Join) CountUnsettled() []uint64 {
	counts := make([]uint64, len(j.join.Sources))
	for source := range counts {
		counts[source] = uint64(j.waiting.ColdUnsettled(source))
	}
	for held := range j.held(j.waiting.Store.All, j.tables.Waiting.All) {
		if !held.Settled {
			counts[held.Source]++
		}
	}
	return counts
}

// Held yields the records in memory that wait for partners, oldest first, and then the records of each row
// in memory that waits for a table. One record may be in several such rows, and wait for partners as well.
func (j *Join) Held() iter.Seq[Held] { return j.held(j.waiting.Store.All, j.tables.Waiting.InMemory) }

// HeldOf is Held for one key, with the cold part. It yields the records that wait for partners by source and time.
func (j *Join) HeldOf(key []string) iter.Seq[Held] {
	raw := record.JoinKey(key)
	return j.held(j.waiting.OfKey(raw), j.tables.Waiting.OfKey(raw))
}

func (j *Join) held(waiting iter.Seq[records.Ref], rows iter.Seq2[*lookup.Row, *records.Store]) iter.Seq[Held] {
	return func(yield func(Held) bool) {
		held := func(s *records.Store, r records.Ref, row *lookup.Row) Held {
			return Held{memberOf(r, s.Slot(r), s.Slot(r).Is(records.Joined)), j, s, row}
		}
		for r := range waiting {
			if !yield(held(&j.waiting.Store, r, nil)) {
				return
			}
		}
		for row, store := range rows {
			for _, r := range row.Members {
				if !yield(held(store, r, row)) {
					return
				}
			}
		}
	}
}

// Held is a record that a [Join] holds. It is valid until the Join changes.
type Held struct {
	// Member's Settled says here that the record is in a row already.
	operator.Member
	owner *Join
	store *records.Store
	row   *lookup.Row // nil unless the record is in a row that waits for a table
}

// Key returns the parts of the record's key.
func (h Held) Key() []string { return record.SplitKey(h.store.Key(refOf(h.Member))) }

// Record returns the record itself.
func (h Held) Record() record.Record { return h.store.Record(refOf(h.Member)) }

// Missing returns the names of the sources that the record has no partner from, or of the table that its row waits for.
func (h Held) Missing() []string {
	if h.row != nil {
		return []string{h.row.Table().Name}
	}
	return h.owner.namesOf(h.owner.matcher.lacking(refOf(h.Member)))
}

// Lookup returns the table that the record's row waits for, if any, and the key that the table
// lacks. The key is nil if the row waits for a later change, or behind another row.
func (h Held) Lookup() (table string, key []string, behind bool) {
	if h.row == nil {
		return "", nil, false
	}
	return h.row.Table().Name, h.row.MissingKey(), h.row.Behind()
}

// Until returns the time at which the record's wait ends: on the shard's clock or, if it waits
// for a table, in log time.
func (h Held) Until() time.Time {
	if h.row != nil {
		return clock.Time(h.row.Deadline())
	}
	r := refOf(h.Member)
	rec := h.store.Slot(r)
	deadline := rec.Deadline
	if rec.Is(records.OnHold) || h.owner.matcher.lacking(r)&h.owner.required != 0 {
		deadline = h.owner.lastDeadline(rec)
	}
	return time.Unix(0, deadline).UTC()
}

// OnHold returns the log time until which the record is kept whatever the clock says, because
// the record or its anchor arrived behind the clock. It is zero if the record is not on hold.
func (h Held) OnHold() time.Time {
	if rec := h.store.Slot(refOf(h.Member)); rec.Is(records.OnHold) {
		return clock.Time(rec.Deadline)
	}
	return time.Time{}
}

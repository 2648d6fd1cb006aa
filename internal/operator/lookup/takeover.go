package lookup

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/table"
)

// TakeOver moves the entries and waiting rows out of tables that had other settings or rules, and into
// these empty tables. If the other tables had fewer shards, only this shard's share is moved.
func (ts *Tables) TakeOver(from *Tables) error {
	if from.join.Shards != ts.join.Shards {
		from.Waiting.keepOnly(func(key []byte) bool { return ts.takesRow(from, key) })
	}
	for i, was := range from.list {
		t := ts.list[i]
		if t.state = was.state; from.byV2() && !ts.byV2() {
			t.state.raiseFromV2()
		}
		if from.shard != ts.shard { // whose totals go on there
			t.state.Counts = tablestats.Counts{}
		}
		if err := ts.takeOverEntries(t, from, was); err != nil {
			return err
		}
		was.entries = nil // so that the two never hold every table twice
	}
	return ts.Waiting.takeOver(&from.Waiting)
}

// takeOverEntries leaves the cold entries as they are, unless the new settings would store them differently.
func (ts *Tables) takeOverEntries(t *Table, from *Tables, was *Table) error {
	if from.join.Shards != ts.join.Shards && !ts.divides(t, from) { // no other setting changes with the shards
		t.entries, t.copy = was.entries, was.copy
		t.entries.Rebind(t.options)
		ts.finishLoad(t)
		return nil
	}
	entries, _ := was.entries.Hot()
	kept := was.entries.ColdState()
	if kept != nil && ts.storesDifferently(t, from, was) {
		entries, kept = was.entries.Drain(), nil
	}
	for e := range entries {
		if ts.divides(t, from) && !ts.keepShareOf(t, &e) {
			continue
		}
		if err := ts.copyEntry(t, e, from, was); err != nil {
			return err
		}
		if kept == nil {
			ts.cold.FitPart(t.entries)
		}
	}
	if t.entries.RestoreCold(kept); kept != nil {
		t.copy = was.copy
	}
	ts.finishLoad(t)
	return nil
}

// finishLoad is for a table that may have spilled while it was loaded.
func (ts *Tables) finishLoad(t *Table) {
	if t.entries.ColdState() != nil {
		ts.startSum(t)
	}
}

// storesDifferently reports whether a table's new settings change what its entries keep, which of them
// stay, when they expire or which shard counts them.
func (ts *Tables) storesDifferently(t *Table, from *Tables, was *Table) bool {
	return !slices.Equal(was.Fields, t.Fields) || len(t.Fields) > 0 && !slices.Equal(was.Compute, t.Compute) ||
		ts.filtersAgain(t, from, was) || was.Expire != t.Expire || ts.divides(t, from)
}

// CopyEntries gives these empty tables the entries that other tables had stored by a time.
// Both must have the same tables, by name and key, and each a cold part of its own.
func (ts *Tables) CopyEntries(from *Tables, until time.Time) error {
	for i, was := range from.list {
		t := ts.list[i]
		if !clock.Time(was.state.Changed).After(until) { // the last change may be a removal, which has no entry
			t.state.Changed, t.state.Newest = was.state.Changed, was.state.Newest
		}
		for e := range was.entries.All() {
			if clock.Time(e.Changed).After(until) {
				continue
			}
			t.state.Changed = max(t.state.Changed, e.Changed)
			ts.noteNewest(t, &e)
			if err := ts.copyEntry(t, e, from, was); err != nil {
				return err
			}
			ts.cold.FitPart(t.entries)
		}
		t.copy = nil
		ts.finishLoad(t)
	}
	return nil
}

// filtersAgain reports whether a table's entries must pass its new settings. They must if the rules, where,
// delete_when or compute have changed, and the entries have their whole records. That is skipped in a table
// with origins, where removing an entry could bring back a reserve (see package table).
func (ts *Tables) filtersAgain(t *Table, from *Tables, was *Table) bool {
	sameTerms := from.rules == ts.rules && was.Where == t.Where && was.DeleteWhen == t.DeleteWhen && slices.Equal(was.Compute, t.Compute)
	return !sameTerms && len(was.Fields) == 0 && t.Where+t.DeleteWhen != "" && !t.options.Origins
}

// copyEntry copies entry e from the old table was to the new table t.
func (ts *Tables) copyEntry(t *Table, e table.Entry, from *Tables, was *Table) error {
	rec := was.recordOf(&e, contentsOf(&e))
	if !e.Removal() && ts.filtersAgain(t, from, was) && ts.reader.RulesOut(&rec) {
		rec.Data = nil
	}
	return ts.loadEntry(t, e, rec, len(was.Fields) == 0)
}

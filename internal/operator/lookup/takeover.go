package lookup

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
)

// TakeOver moves the entries and waiting rows out of tables that had other settings or rules,
// and into these empty tables.
func (ts *Tables) TakeOver(from *Tables) error {
	for i, was := range from.list {
		t := ts.list[i]
		if t.state = was.state; from.byV2() && !ts.byV2() {
			t.state.raiseFromV2()
		}
		for e := range was.entries.All() {
			if err := ts.copyEntry(t, e, from, was); err != nil {
				return err
			}
		}
		was.clear() // so that the two never hold every table twice
	}
	for row := range from.Waiting.all {
		members := make([]records.Ref, len(row.Members))
		for i, r := range row.Members {
			var err error
			if members[i], err = ts.Waiting.Store.AddAgain(from.Waiting.Store.Slot(r), from.Waiting.Store.Contents(r)); err != nil {
				return err
			}
		}
		if err := ts.loadRow(row.stored(), members); err != nil {
			return err
		}
	}
	return nil
}

// CopyEntries gives these empty tables the entries that other tables had stored by a time.
// Both must have the same tables, by name and key.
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
		}
	}
	return nil
}

// copyEntry copies entry e from the old table was to the new table t. If the rules, where, delete_when or
// compute have changed, and the entry has its whole record, the record is filtered again by the new settings.
// That is skipped in a table with origins, where removing the entry could bring back a reserve (see package
// table).
func (ts *Tables) copyEntry(t *Table, e table.Entry, from *Tables, was *Table) error {
	rec, whole := was.recordOf(&e, contentsOf(&e)), len(was.Fields) == 0
	sameTerms := from.rules == ts.rules && was.Where == t.Where && was.DeleteWhen == t.DeleteWhen && slices.Equal(was.Compute, t.Compute)
	if whole && !sameTerms && t.Where+t.DeleteWhen != "" && !e.Removal() && !t.options.Origins {
		if found := ts.reader.Read(&rec); found.Filtered || found.Removes && found.Reason == "" {
			rec.Data = nil
		}
	}
	return ts.loadEntry(t, e, &rec, whole)
}

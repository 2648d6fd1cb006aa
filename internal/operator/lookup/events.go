package lookup

import (
	"bytes"

	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file handles what only Debezium's events do to a table. An event may lack values that the table already
// has, and may remove keys other than its own.

// Complete fills in the values that a Debezium event left out, from the table's current entry for the same
// database row. rec is the change that the reader has just read. The caller must pass the result through the
// reader again.
func (ts *Tables) Complete(rec *record.Record, found *record.Reading) *record.Record {
	t, key := ts.OfInput(found.Source), found.RawKey
	if found.OldKey != nil {
		key = found.OldKey
	}
	ts.expire(t)
	var e table.Entry
	if t.entries.Newest(key, &e); found.MayChangeShards(e.Parent) {
		e = table.Entry{} // even if this shard has the entry, so that no result depends on the number of shards
	}
	held := contentsOf(&e)
	return ts.reader.Complete(rec, &record.Record{Header: held.Header, Data: held.Data})
}

// removeOtherKeys removes the keys that a change deletes besides its own: every key for a truncate, or the old
// key if the row's key has changed. It returns the removal of an old key.
func (ts *Tables) removeOtherKeys(t *Table, change *table.Entry, found *record.Reading) *table.Entry {
	switch {
	case found.Truncates && t.history():
		ts.endEveryKey(t, change)
	case found.Truncates:
		ts.clear(t)
	case found.OldKey != nil:
		return t.remove(bytes.Clone(found.OldKey), change)
	}
	return nil
}

// endEveryKey truncates a history, which keeps what was in force before. A table cannot spill while it is
// being read, so this moves the versions out and back.
func (ts *Tables) endEveryKey(t *Table, truncate *table.Entry) {
	ts.startSum(t)
	var key []byte
	for e := range t.entries.Drain() {
		if !bytes.Equal(e.Key, key) || e.Reserve {
			t.remove(key, truncate)
			if key = key[:0]; !e.Reserve {
				key = append(key, e.Key...)
			}
		}
		t.entries.Load(&e)
		ts.cold.FitPart(t.entries)
	}
	t.remove(key, truncate)
}

// remove removes a key as of a change. It returns nil if the key is another shard's, or was never there.
func (t *Table) remove(key []byte, change *table.Entry) *table.Entry {
	if len(key) == 0 || !t.entries.Newest(key, new(table.Entry)) {
		return nil
	}
	removal := &table.Entry{Key: key, Changed: change.Changed, Time: change.Time}
	t.keepEventOrder(removal)
	t.apply(removal)
	return removal
}

// keepEventOrder dates a change no earlier than its key's newest version, if either is a removal.
// A removal has the time of the database's log, and a version may have that of a column, which
// can differ in its clock or its precision. Yet a row that was deleted must not stay in force,
// and one that was then inserted again must.
func (t *Table) keepEventOrder(change *table.Entry) {
	if t.Format != spec.FormatDebezium || !t.history() {
		return
	}
	var newest table.Entry
	if t.entries.Newest(change.Key, &newest) && (change.Removal() || newest.Removal()) {
		change.Time = max(change.Time, newest.Time)
	}
}

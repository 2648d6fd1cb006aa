// Package lookup is an operator's side of its tables: it applies their changes, looks rows up
// in them, and keeps the rows that have to wait for a table. The entries themselves are held
// by package table.
package lookup

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Tables are the tables of one shard, with the rows that wait for them.
type Tables struct {
	Waiting WaitingRows

	list   []*Table
	join   *spec.Spec
	shard  int
	rules  version.Number
	clock  *clock.Clock
	reader *record.Reader
	codec  *records.Codec
	// longestDelay is [Config.LongestDelay].
	longestDelay int64

	// Scratch space.
	value    []byte
	restored record.Record
}

// Config is what [Tables] share with the rest of their operator.
type Config struct {
	Join   *spec.Spec
	Rules  version.Number
	Shard  int
	Clock  *clock.Clock
	Reader *record.Reader
	Codec  *records.Codec
	// LongestDelay is how far the clock can be past a row's date when the row is matched,
	// unless the row is late. A history keeps its versions for that long.
	LongestDelay int64
}

// New returns a join's tables, all empty.
func New(c Config) *Tables {
	ts := &Tables{
		Waiting: newWaitingRows(c.Codec),
		join:    c.Join, shard: c.Shard, rules: c.Rules, clock: c.Clock, reader: c.Reader, codec: c.Codec, longestDelay: c.LongestDelay,
	}
	for place := range c.Join.Tables {
		ts.list = append(ts.list, ts.newTable(len(c.Join.Sources)+place, c.Shard))
	}
	return ts
}

func (ts *Tables) newTable(input, shard int) *Table {
	t := &Table{Table: spec.TableOf(ts.join, input), input: input, codec: ts.codec}
	t.byMissingKey, t.byFoundKey, t.byDate.which, t.byLimit.which = rowsByKey{}, rowsByKey{}, byDate, byDate
	t.state.Newest, t.state.Used = clock.Never, clock.Never
	t.options = table.Options{History: t.history(), Lifetime: int64(t.Expire), Origins: spec.SharesKeys(t.Table)}
	t.encodedKeys = spec.KeyedBySubject(t.Table)
	if ts.byV2() {
		t.keyAsV2()
	}
	if shards := ts.join.Shards; t.encodedKeys && spec.Divided(ts.join, t.Table) {
		t.options.Foreign = func(key []byte) bool {
			return bytes.IndexByte(key, '=') >= 0 && names.Shard(shards, record.SplitKey(key)...) != shard
		}
	}
	t.clear()
	return t
}

// At returns a table by its place among the join's tables.
func (ts *Tables) At(place int) *Table { return ts.list[place] }

// OfInput returns a table by its place among the join's sources and then its tables.
func (ts *Tables) OfInput(input int) *Table { return ts.list[input-len(ts.join.Sources)] }

// Clear forgets every entry of the named table, if there is such a table.
func (ts *Tables) Clear(name string) {
	if input := spec.InputIndex(ts.join, name); spec.KindOf(ts.join, input).IsTable() {
		t := ts.OfInput(input)
		if t.clear(); !ts.byV2() {
			t.state.Used = clock.Never // the load brings old versions again, and those are not late
		}
	}
}

// Apply makes the change that the reader has just read. It then calls retry with each waiting
// row whose obstacle the change may have removed.
func (ts *Tables) Apply(rec *record.Record, found *record.Reading, retry func(*Row)) {
	t := ts.OfInput(found.Source)
	e := table.Entry{Key: found.RawKey, Changed: cmp.Or(clock.Nanos(rec.Stored), ts.clock.Log)}
	if found.OldKey != nil && !found.HeldBy(ts.shard) {
		e.Key = nil // which changes no entry
	}
	if t.options.Origins {
		e.Origin = []byte(rec.Subject)
	}
	if expires := rec.Header.Get(record.ExpiresHeader); expires != nil {
		e.Expires, _ = strconv.ParseInt(string(expires), 10, 64) // zero is never
	}
	if t.history() {
		if e.Time = found.Time.UnixNano(); e.Time < t.state.Used {
			t.state.LateChanges, t.state.LastLate = t.state.LateChanges+1, clock.Time(e.Changed)
		}
		ts.noteNewest(t, &e)
	}
	if !found.Removes {
		e.Value = ts.entryValue(t, rec, ts.reader.Narrow())
	}
	ts.expire(t)
	t.keepEventOrder(&e)
	removals := t.removeOtherKeys(&e, found)
	t.apply(&e)
	if t.history() && !ts.byV2() && rec.Header.Get(record.GapHeader) != nil {
		t.endVersionBefore(&e)
	}
	t.state.Changed = max(t.state.Changed, e.Changed)
	if t.waiting > 0 {
		ts.retryAfter(t, &e, retry)
		for i := range removals {
			ts.retryAfter(t, &removals[i], retry)
		}
	}
}

func (ts *Tables) retryAfter(t *Table, change *table.Entry, retry func(*Row)) {
	rows := t.byFoundKey.upTo(change.Key, change.Time-1)
	if !change.Removal() {
		rows = append(rows, t.byMissingKey.upTo(change.Key, ^change.Time)...)
		if value, encoded := t.decode(change.Key); encoded {
			rows = append(rows, t.byMissingKey.upTo(value, ^change.Time)...)
		}
	}
	for _, row := range rows {
		retry(row)
	}
	for t.byDate.Len() > 0 && ts.hasPassed(t, t.byDate.first().order(byDate)) {
		retry(t.byDate.first())
	}
}

// noteNewest raises a history's Newest to the date of a change, or to the time when the change was stored if
// that is earlier.
func (ts *Tables) noteNewest(t *Table, change *table.Entry) {
	if ts.byV2() {
		t.state.Newest = max(t.state.Newest, change.Time)
	} else {
		t.state.Newest = max(t.state.Newest, min(change.Time, change.Changed))
	}
}

// hasPassed reports whether a history as a whole has moved on so far that no change with
// a given date, or an earlier one, is still to come.
func (ts *Tables) hasPassed(t *Table, date int64) bool {
	if ts.byV2() {
		return t.state.Newest > date
	}
	return t.state.Newest != clock.Never && t.state.Newest-int64(ts.join.Lateness) > date
}

// entryValue packs the record that the reader has just scanned. The result is valid until the next call.
func (ts *Tables) entryValue(t *Table, rec *record.Record, data []byte) records.Blob {
	held := ts.codec.Contents(rec, t.input, nil, data)
	if !ts.reader.KeepsSubject(t.input) || t.keyedByBucket() {
		held.Subject = nil
	}
	held.Header = ts.reader.KeptHeader(t.input, rec)
	ts.codec.AddFields(t.input, &held)
	ts.value = held.AppendBlob(ts.value[:0])
	return ts.value
}

// Expire lets go of the entries that have expired, and of the versions that no row can need.
func (ts *Tables) Expire() {
	for _, t := range ts.list {
		ts.expire(t)
	}
}

func (ts *Tables) expire(t *Table) {
	if !ts.clock.TablesComeFirst() {
		t.entries.Expire(ts.clock.Log)
	}
	if t.history() {
		now := ts.clock.ExpiredUpTo
		if row := ts.Waiting.Oldest(); row != nil {
			now = row.Matched.Now
		}
		t.entries.Prune(ts.horizon(now))
	}
}

// horizon returns the earliest date that a row can have, without being late, if it is matched when the clock
// is at now. A history can drop the versions that ended before the horizon.
func (ts *Tables) horizon(now int64) int64 {
	if now == clock.Never || ts.clock.TablesComeFirst() {
		return clock.Never
	}
	return now - ts.longestDelay - 1
}

// Stats describes the tables, in the join file's order.
func (ts *Tables) Stats() (all []tablestats.Stats) {
	for _, t := range ts.list {
		all = append(all, t.stats())
	}
	return all
}

// Size is about how many bytes the tables' entries take.
func (ts *Tables) Size() (size int64) {
	for _, t := range ts.list {
		size += t.entries.Size().Bytes
	}
	return size
}

// Full returns a table that has passed its max_held, or nil.
func (ts *Tables) Full() *spec.Table {
	for _, t := range ts.list {
		if t.full() {
			return t.Table
		}
	}
	return nil
}

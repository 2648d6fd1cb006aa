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
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Tables are the tables of one shard, with the rows that wait for them.
type Tables struct {
	Waiting WaitingRows

	list  []*Table
	join  *spec.Spec
	shard int
	rules version.Number
	clock *clock.Clock
	cold  cold.Store
	packer
	second *packer // see [Tables.coldPacker]
	// longestDelay is [Config.LongestDelay].
	longestDelay int64
	onChange     func(input int, key, group []byte)
	onClear      func(input int)

	change table.Entry // scratch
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
	// Cold is the operator's cold part. Nil is [cold.None].
	Cold cold.Store
	// OnChange, if set, is called when a key's entry is added, replaced or removed, in a table that is no history.
	// If the entry has moved between groups of a table with many, it is called for both. It must not use the tables.
	OnChange func(input int, key, group []byte)
	// OnClear, if set, is called in place of OnChange when a table has been emptied.
	OnClear func(input int)
}

// New returns a join's tables. They are empty, or else await [Tables.Restore] or [Tables.TakeOver].
func New(c Config) *Tables {
	ts := &Tables{
		join: c.Join, shard: c.Shard, rules: c.Rules, clock: c.Clock, cold: c.Cold, packer: packer{reader: c.Reader, codec: c.Codec},
		longestDelay: c.LongestDelay, onChange: c.OnChange, onClear: c.OnClear,
	}
	if c.Cold == nil || ts.byV2() {
		ts.cold = cold.None
	}
	ts.Waiting = newWaitingRows(ts)
	for place := range c.Join.Tables {
		ts.list = append(ts.list, ts.newTable(len(c.Join.Sources)+place, c.Shard))
	}
	return ts
}

func (ts *Tables) newTable(input, shard int) *Table {
	t := &Table{Table: spec.TableOf(ts.join, input), input: input, codec: ts.codec}
	t.blocked = newBlockedRows(ts.cold, t.Name)
	t.state.Newest, t.state.Used = clock.Never, clock.Never
	t.options = table.Options{
		Cold: ts.cold, Name: t.Name, Values: coldValues{ts, t},
		History: t.history(), Parents: spec.HasMany(t.Table), Lifetime: int64(t.Expire), Origins: spec.SharesKeys(t.Table),
	}
	if ts.onChange != nil {
		t.options.Changed = func(was, now *table.Entry) { ts.reportChange(t, was, now) }
	}
	t.encodedKeys = spec.KeyedBySubject(t.Table)
	if ts.byV2() {
		t.keyAsV2()
	}
	if shards := ts.join.Shards; t.encodedKeys && !t.options.Parents && spec.Divided(ts.join, t.Table) {
		t.options.Foreign = func(key []byte) bool {
			return bytes.IndexByte(key, '=') >= 0 && names.Shard(shards, record.SplitKey(key)...) != shard
		}
	}
	t.entries = table.New(t.options)
	return t
}

func (ts *Tables) reportChange(t *Table, was, now *table.Entry) {
	if !was.Removal() {
		ts.onChange(t.input, was.Key, was.Parent)
	}
	if !now.Removal() && (was.Removal() || !bytes.Equal(was.Parent, now.Parent)) {
		ts.onChange(t.input, now.Key, now.Parent)
	}
}

// At returns a table by its place among the join's tables.
func (ts *Tables) At(place int) *Table { return ts.list[place] }

// OfInput returns a table by its place among the join's sources and then its tables.
func (ts *Tables) OfInput(input int) *Table { return ts.list[input-len(ts.join.Sources)] }

// Clear forgets every entry of the named table, if there is such a table.
func (ts *Tables) Clear(name string) {
	if input := spec.InputIndex(ts.join, name); spec.KindOf(ts.join, input).IsTable() {
		t := ts.OfInput(input)
		if ts.clear(t); !ts.byV2() {
			t.state.Used = clock.Never // the load brings old versions again, and those are not late
		}
	}
}

func (ts *Tables) clear(t *Table) {
	t.entries.Clear()
	if t.copy = nil; ts.onClear != nil {
		ts.onClear(t.input)
	}
}

// Apply makes the change that the reader has just read. It then calls retry with each waiting
// row whose obstacle the change may have removed.
func (ts *Tables) Apply(rec *record.Record, found *record.Reading, retry func(*Row)) {
	t, e := ts.OfInput(found.Source), &ts.change
	*e = table.Entry{Key: found.RawKey, Changed: cmp.Or(clock.Nanos(rec.Stored), ts.clock.Log)}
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
		ts.noteNewest(t, e)
		ts.raiseFloor(t, e)
	}
	if !found.Removes && found.KeptBy(ts.shard) {
		e.Parent, e.Value = found.Group, ts.pack(t, rec, ts.reader.Narrow())
	}
	ts.expire(t)
	t.keepEventOrder(e)
	removal := ts.removeOtherKeys(t, e, found)
	t.apply(e)
	if t.history() && !ts.byV2() && rec.Header.Get(record.GapHeader) != nil {
		t.endVersionBefore(e)
	}
	t.state.Changed = max(t.state.Changed, e.Changed)
	if t.waiting() == 0 {
		return
	}
	if ts.retryAfter(t, e, retry); removal != nil {
		ts.retryAfter(t, removal, retry)
	}
	if found.Truncates && !t.options.Parents { // it is a later change of every key
		ts.Waiting.retryWhile(&t.blocked.byDate, func(date int64) bool { return date < e.Time }, retry)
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

// NextExpiry returns a log time before which no entry expires, or [clock.Forever].
func (ts *Tables) NextExpiry() int64 {
	next := clock.Forever
	for _, t := range ts.list {
		next = min(next, t.entries.NextExpiry())
	}
	return next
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
		now, _, waits := ts.Waiting.OldestTimes()
		if !waits {
			now = ts.clock.ExpiredUpTo
		}
		t.entries.Prune(ts.horizon(t, now))
	}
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

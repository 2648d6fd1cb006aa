package match

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// lookupTable is one of a join's tables in a core. An entry's value is a [blob].
type lookupTable struct {
	*spec.Table
	input   int
	entries *table.Table
	tableState
	copy *copySum

	options table.Options
	// decodes says that a key may be a value as a join encodes it in a bucket's key.
	decodes bool

	// Rows wait for a key that it lacks. In a history they also wait for a later change of
	// their key or, by their date, for the table as a whole to move on.
	byKey, byLater rowsByKey
	byDate         rowHeap
	waiting        int // rows, with those that are behind them

	// What the last lookup asked for and found, which has no value if it missed.
	asked     []byte
	found     table.Entry
	otherForm []byte // scratch, for a key encoded or decoded
}

// tableState is what a snapshot has of a table, besides its entries.
type tableState struct {
	operator.TableCounts
	// Changed is when its latest change was stored.
	Changed int64 `json:"changed,omitempty"`
	// In a history, Newest is the latest time of a change, which counts by its arrival if that is
	// earlier. Used is the latest time on a row that is made.
	Newest int64 `json:"newest"`
	Used   int64 `json:"used"`
}

func (c *Join) newLookupTable(input int) *lookupTable {
	t := &lookupTable{Table: spec.TableOf(c.join, input), input: input, byKey: rowsByKey{}, byLater: rowsByKey{}}
	t.Newest, t.Used, t.byDate.which = never, never, byDate
	t.options = table.Options{History: t.history(), Lifetime: int64(t.Expire), Origins: spec.SharesKeys(t.Table)}
	t.decodes = spec.KeyedBySubject(t.Table)
	if c.byV2() {
		t.options.Origins, t.options.ByV2, t.decodes = spec.Rekeyed(t.Table), true, false
	}
	if t.decodes && spec.Divided(c.join, t.Table) {
		t.options.Foreign = func(key []byte) bool {
			return bytes.IndexByte(key, '=') >= 0 && names.Shard(c.join.Shards, record.SplitKey(key)...) != c.shard
		}
	}
	t.clear()
	return t
}

func (t *lookupTable) clear() { t.copy, t.entries = nil, table.New(t.options) }

func (t *lookupTable) history() bool { return t.Time != "" }

func (c *Join) tableAt(input int) *lookupTable { return c.tables[input-len(c.join.Sources)] }

// ClearTable forgets every entry of a table that is about to be loaded again.
func (c *Join) ClearTable(name string) {
	if input := spec.InputIndex(c.join, name); input >= len(c.join.Sources) {
		c.tableAt(input).clear()
	}
}

// addChange decides about the table's change that the reader has just read.
func (c *Join) addChange(rec *record.Record, found *record.Reading) {
	here, accepted := found.Reaches(c.shard), found.Reason == "" && !found.Filtered
	if here && found.Removes && !accepted {
		c.change(rec, found)
	}
	switch {
	case here && found.Shard != c.shard:
		c.settle(operator.Copied, rec, found.Source, found.RawKey).report()
	case !here && len(found.RawKey) > 0 && !found.Ignored():
		c.refuseElsewhere(rec, found)
		return
	case found.Filtered:
		c.settle(operator.Filtered, rec, found.Source, found.RawKey).report()
	case found.Reason != "":
		c.refuse(rec, found.RawKey, found.Reason, found.Detail)
	default:
		c.settle(operator.Changed, rec, found.Source, found.RawKey).report()
	}
	if accepted {
		c.change(rec, found)
	}
}

// change applies the change that the reader has just read, and goes on with the rows that waited for it.
func (c *Join) change(rec *record.Record, found *record.Reading) {
	if c.stopped {
		return
	}
	t := c.tableAt(found.Source)
	e := table.Entry{Key: found.RawKey, Changed: cmp.Or(unixNano(rec.Stored), c.clock.Log)}
	if t.options.Origins {
		e.Origin = []byte(rec.Subject)
	}
	if expires := rec.Header.Get(record.ExpiresHeader); expires != nil {
		e.Expires, _ = strconv.ParseInt(string(expires), 10, 64) // zero is never
	}
	if t.history() {
		if e.Time = found.Time.UnixNano(); e.Time < t.Used {
			t.LateChanges, t.LastLate = t.LateChanges+1, timeOf(e.Changed)
		}
		c.noteNewest(t, &e)
	}
	if !found.Removes {
		e.Value = c.entryValue(t, rec, c.reader.Narrow())
	}
	c.age(t)
	t.apply(&e)
	c.endAtGap(t, rec, &e)
	t.Changed = max(t.Changed, e.Changed)
	c.wake(t, &e)
}

func (c *Join) noteNewest(t *lookupTable, change *table.Entry) {
	if c.byV2() {
		t.Newest = max(t.Newest, change.Time)
	} else {
		t.Newest = max(t.Newest, min(change.Time, change.Changed))
	}
}

// passed reports whether a history as a whole has moved on so far that no change dated by a time is to come.
func (c *Join) passed(t *lookupTable, date int64) bool {
	if c.byV2() {
		return t.Newest > date
	}
	return t.Newest != never && t.Newest-int64(c.join.Lateness) > date
}

// entryValue returns the blob of a record that has just been scanned. It is valid until the next.
func (c *Join) entryValue(t *lookupTable, rec *record.Record, data []byte) blob {
	held := c.contentsOf(rec, t.input, nil, data)
	subject, header := c.reader.KeepsMessage(t.input)
	if !subject || t.keyedByBucket() {
		held.subject = nil
	}
	if !header {
		held.header = nil
	}
	c.noteFields(t.input, &held)
	c.text = append(held.appendHead(c.text[:0]), data...)
	return c.text
}

// keyedByBucket says that an entry's subject follows from its key.
func (t *lookupTable) keyedByBucket() bool {
	return t.Bucket != "" && len(t.Key) == 1 && t.Key[0] == spec.BucketKey
}

// age lets go of the entries that have expired, and the versions that no row can need.
func (c *Join) age(t *lookupTable) {
	if !c.fromFiles {
		t.entries.Expire(c.clock.Log)
	}
	if t.history() {
		now := c.swept
		if row := c.pending.oldest(); row != nil {
			now = row.made.now
		}
		t.entries.Prune(c.horizon(now))
	}
}

// horizon is the earliest time of a row that is made, and not late, when the clock says now.
func (c *Join) horizon(now int64) int64 {
	if now == never || c.fromFiles { // which give all of a table first, and may be in any order
		return never
	}
	wait := int64(spec.WholeWait(c.join))
	if c.join.Match == spec.MatchOne && len(c.join.Sources) > 1 { // a record may wait in a group that starts a whole wait after it
		wait *= 2
	}
	return now - wait - 1
}

// contentsOfEntry are empty for a removal.
func contentsOfEntry(e *table.Entry) contents {
	if e.Removal() {
		return contents{}
	}
	return blob(e.Value).contents()
}

func (c *Join) recordOfEntry(t *lookupTable, e *table.Entry, held contents) record.Record {
	rec := c.recordOf(t.input, held)
	if rec.Stored = timeOf(e.Changed); t.keyedByBucket() {
		rec.Subject = names.BucketSubject(t.Bucket, string(e.Key))
	}
	return rec
}

// appendEntryValue appends a field of what the last lookup found in a table.
func (c *Join) appendEntryValue(dst []byte, p *record.Pick) ([]byte, bool) {
	switch t := c.tableAt(p.Source); {
	case t.found.Removal():
		return dst, false
	case p.InBody() || p.Whole():
		return blob(t.found.Value).appendValue(dst, p)
	default:
		return appendMetadata(dst, p, new(c.recordOfEntry(t, &t.found, contentsOfEntry(&t.found))))
	}
}

// time is that of what the last lookup found.
func (t *lookupTable) time() (int64, bool) {
	if t.history() {
		return t.found.Time, !t.found.Removal()
	}
	return t.found.Changed, !t.found.Removal() && t.found.Changed != 0
}

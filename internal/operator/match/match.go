package match

import (
	"math"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// This is a match's way to its row: through the tables, compute and where.

// matched takes over from the mode that has found a Row outcome's members.
func (c *Join) matched(o *outcome) {
	made := c.moment()
	if !c.pending.behind(o.RawKey()) {
		if in := c.lookUp(o, made); in.table != nil {
			c.park(o, made, in)
		} else {
			c.finish(o)
		}
		return
	}
	if _, beforeWhere := c.reader.LookupOrder(); beforeWhere == 0 {
		c.screen(o)
	}
	if o.Kind == operator.Row {
		c.park(o, made, obstacle{})
	} else {
		o.emit()
	}
}

// screen puts a match to the join's where.
func (c *Join) screen(o *outcome) {
	if !c.fromFiles { // and not the time of whichever tick has revealed it
		c.reader.Now = o.Time()
	}
	switch passes, err := c.reader.Screen(match{o}); {
	case err != nil:
		o.fail(record.Invalid, err.Error())
	case !passes:
		o.Kind = operator.FilteredRow
	}
}

// finish reports a match whose tables have been looked up.
func (c *Join) finish(o *outcome) {
	if o.Kind == operator.Row {
		if err := c.reader.Compute(); err != nil {
			o.fail(record.Invalid, err.Error())
		}
	}
	o.emit()
}

// fail has a dead letter take the place of a row. With one source, a row's fate is its record's.
func (o *outcome) fail(reason record.Reason, detail string) {
	o.Kind, o.Reason, o.Detail = operator.DeadRow, reason, detail
	if len(o.core.join.Sources) == 1 {
		o.Kind = operator.Dead
	}
}

func (o *outcome) drop() {
	if o.Kind = operator.DroppedRow; len(o.core.join.Sources) == 1 {
		o.Kind = operator.Drop
	}
}

// AddRow takes the records of a DeadRow's letter, by source and then by time, and gives
// them to the tables as they are. They meet no other record, so no other row is repeated.
func (c *Join) AddRow(records []record.Record) {
	row, key := &pendingRow{made: c.moment(), missing: c.others(anchor) | only(anchor)}, []byte(nil)
	for i := range records {
		rec := &records[i]
		found := c.reader.Read(rec)
		if found.Source < 0 || found.Source >= len(c.join.Sources) || found.Data == nil || c.stopped {
			continue
		}
		key = append(key[:0], found.RawKey...)
		held := c.contentsOf(rec, found.Source, key, found.Data)
		held.data, _ = c.reader.Scan(found.Source, rec) // for its time, even if it is filtered now
		r := c.keep(&c.pending.store, slot{seq: rec.Seq, index: rec.Index, source: uint8(found.Source), flags: joined, stored: unixNano(rec.Stored)}, &held)
		row.members, row.missing = append(row.members, r), row.missing&^only(found.Source)
	}
	if row.members != nil && c.pending.add(row) {
		c.resume(row)
	}
	c.makeRoom()
}

// match is a Row outcome as expressions and lookups see it.
type match struct{ *outcome }

func (m match) AppendColumn(dst []byte, picks []record.Pick) []byte {
	return m.appendColumn(dst, picks, math.MaxInt)
}

func (m match) Collected(source int, visit func(data, computed []byte)) {
	m.collected(source, func(r ref) bool {
		held := m.store.contents(r)
		visit(held.data, held.computed)
		return true
	})
}

func (m match) Time(input int) (t int64, known bool) {
	if input >= len(m.core.join.Sources) {
		return m.core.tableAt(input).time()
	}
	members := m.from(input)
	switch {
	case len(members) == 0:
		return 0, false
	case m.core.timed:
		return m.store.contents(refOf(members[0])).spans.Time(), true
	}
	t = m.store.slot(refOf(members[0])).stored
	return t, t != 0
}

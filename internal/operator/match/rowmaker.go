package match

import (
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// rowMaker takes a match on its way to a row: through the tables, the join's where and its compute.
type rowMaker struct {
	// plain says that the join has no table, where or compute, so that every match is a row as it is.
	plain bool

	reader *record.Reader
	codec  *records.Codec
	clock  *clock.Clock
	tables *lookup.Tables
	budget *budget
	out    *emitter
}

// report takes a Row outcome whose members a matcher has found, and returns whether to go on.
func (m *rowMaker) report(o *outcome) bool {
	if m.plain && !m.codec.AnyUncomputed() {
		m.out.send()
	} else {
		m.decide(o)
	}
	return !m.out.stopped
}

func (m *rowMaker) decide(o *outcome) {
	matched := m.clock.Moment()
	if rows := &m.tables.Waiting; !rows.Any() || !rows.Has(o.RawKey()) {
		if awaited := m.lookUp(o, matched); awaited != nil {
			m.postpone(o, matched, awaited)
		} else {
			m.finish(o)
		}
		return
	}
	// An earlier row of the key waits. This row waits behind it, unless where can leave it out now.
	if _, beforeWhere := m.reader.LookupOrder(); beforeWhere == 0 {
		m.applyWhere(o)
	}
	if o.Kind == operator.Row {
		m.postpone(o, matched, nil)
	} else {
		m.out.send()
	}
}

// lookUp looks a match up in each table in turn, and applies the join's where on the way. It
// returns the table that the match must wait for, if any. Otherwise the outcome is decided,
// and is still a Row if it has all that it needs.
func (m *rowMaker) lookUp(o *outcome, matched clock.Moment) (awaited *lookup.Table) {
	order, beforeWhere := m.reader.LookupOrder()
	asked := 0
	for ; o.Kind == operator.Row; asked++ {
		if asked == beforeWhere && asked < len(order) {
			m.applyWhere(o)
		}
		if asked == len(order) || o.Kind != operator.Row {
			break
		}
		t := m.tables.At(order[asked])
		switch verdict := m.tables.Ask(t, rowValues{o}, o.Members[0].Source, matched); verdict {
		case lookup.Proceed:
		case lookup.MustWait:
			return t
		case lookup.Drop:
			o.lacked = t
			o.drop()
		case lookup.NotFound, lookup.TooOld:
			o.lacked = t
			o.fail(t.WhyFailed(verdict))
		}
	}
	o.asked = order[:asked]
	for _, place := range o.asked {
		t := m.tables.At(place)
		t.Count(t == o.lacked, o.Kind == operator.Row || o.Kind == operator.FilteredRow)
	}
	if o.Kind == operator.Row && beforeWhere == len(order) {
		m.applyWhere(o)
	}
	return nil
}

func (m *rowMaker) applyWhere(o *outcome) {
	m.reader.Now = m.clock.Present(o.Time()) // and not the time of whichever tick has revealed the match
	switch passes, err := m.reader.Screen(rowValues{o}); {
	case err != nil:
		o.fail(record.Invalid, err.Error())
	case !passes:
		o.Kind = operator.FilteredRow
	}
}

// finish reports a match whose tables have been looked up.
func (m *rowMaker) finish(o *outcome) {
	if o.Kind == operator.Row {
		if err := m.reader.Compute(); err != nil {
			o.fail(record.Invalid, err.Error())
		}
	}
	m.out.send()
}

// postpone copies a match to the rows that wait. awaited is nil if the match waits behind another row.
func (m *rowMaker) postpone(o *outcome, matched clock.Moment, awaited *lookup.Table) {
	o.Unabridge()
	rows := &m.tables.Waiting
	before := rows.Cost()
	row := rows.Copy(o.store, o.Members)
	row.Matched, row.Wait, row.Missing = matched, o.Wait, o.missing
	switch first := rows.Add(row); {
	case first && awaited != nil:
		rows.Block(row, awaited)
	case first: // the cold part has failed, and lost the row before
		m.resume(row)
	}
	defer rows.Fit()
	// Make room now, since one record can give a million rows. Do not evict waiting records, because the
	// matcher is still working on them. This row's records are stored twice until the matcher releases them,
	// so the second copy is not counted.
	for twice := rows.Cost() - before; m.budget.exceededBy() > twice && !m.out.stopped; {
		if !m.budget.forgetSighting() && !m.evictOldest() {
			break
		}
	}
}

// outcomeOf starts the outcome of a row that has waited.
func (m *rowMaker) outcomeOf(row *lookup.Row) *outcome {
	o := m.out.outcome.reset(operator.Row, row.Missing, m.tables.Waiting.Store)
	o.Wait = row.Wait
	for _, r := range row.Members {
		rec := o.store.Slot(r)
		o.Members = append(o.Members, memberOf(r, rec, !rec.Is(records.Joined)))
	}
	return o
}

// resume works through one key's queue of waiting rows, starting with row, until a row has to wait for a table
// again. row must be first in its queue, and not blocked.
func (m *rowMaker) resume(row *lookup.Row) {
	for row != nil {
		o := m.outcomeOf(row)
		if awaited := m.lookUp(o, row.Matched); awaited != nil {
			m.tables.Waiting.Block(row, awaited)
			return
		}
		m.finish(o)
		row = m.tables.Waiting.Remove(row)
	}
}

// retry looks a blocked row up again. The row is nil if the cold part has failed.
func (m *rowMaker) retry(row *lookup.Row) {
	if rows := &m.tables.Waiting; row != nil {
		rows.Unblock(row)
		m.resume(row)
		rows.Fit()
	}
}

// changeTable applies the change that has just been read, and goes on with the rows that waited for it.
func (m *rowMaker) changeTable(rec *record.Record, found *record.Reading) {
	if !m.out.stopped {
		m.tables.Apply(rec, found, m.retry)
	}
}

// evictOldest makes a dead letter of the row that has waited longest, and reports whether there was one.
func (m *rowMaker) evictOldest() bool {
	rows := &m.tables.Waiting
	row := rows.Oldest()
	if row == nil {
		return false
	}
	m.outcomeOf(row).fail(record.Overflow, m.budget.oldestDetail()+" of the rows that waited for table "+row.Table().Name)
	rows.Unblock(row)
	m.out.send()
	m.resume(rows.Remove(row))
	return true
}

package window

import (
	"strings"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// rowMaker takes a window on its way to a row: through the tables, the join's where and its compute.
type rowMaker struct {
	join   *spec.Spec
	reader *record.Reader
	clock  *clock.Clock
	folds  *folds
	tables *lookup.Tables
	out    *outcome

	// Scratch space.
	row    record.WindowRow
	merged []expr.Running
}

// make reports the outcome of a window of a group.
func (m *rowMaker) make(g *group, e extent, final bool) {
	if row, err := m.gather(g, e, final); err != nil {
		m.out.beginRow(row).fail(record.Invalid, err.Error())
		m.out.sendRow()
	} else {
		m.report(row)
	}
}

// gather merges a window's slices. The row is valid until the next call. After an error its values are unknown.
func (m *rowMaker) gather(g *group, e extent, final bool) (*record.WindowRow, error) {
	m.row = record.WindowRow{Key: append(m.row.Key[:0], g.key...), Bare: g.bare, Start: e.start, End: e.end, Final: final, Values: e.slices[0].values}
	if len(e.slices) == 1 {
		return &m.row, nil
	}
	m.merged = append(m.merged[:0], make([]expr.Running, len(m.folds.Folds))...)
	m.row.Values = m.merged
	for i := range e.slices {
		if err := m.folds.merge(m.merged, e.slices[i].values); err != nil {
			for place := range m.merged {
				m.merged[place] = expr.Unknown()
			}
			return &m.row, err
		}
	}
	return &m.row, nil
}

// report decides about a window's row, or has the row wait.
func (m *rowMaker) report(row *record.WindowRow) {
	o, matched := m.out.beginRow(row), m.clock.Moment()
	if lacking := m.lacking(row); lacking != nil {
		m.reportLacking(o, lacking)
	} else if rows := &m.tables.Waiting; rows.Any() && rows.Has(row.Key) {
		m.postpone(row, matched, nil)
	} else if awaited := m.lookUp(o, matched); awaited != nil {
		m.postpone(row, matched, awaited)
	} else {
		m.finish(o)
	}
}

// lacking returns the required sources that have no record in a window.
func (m *rowMaker) lacking(row *record.WindowRow) (names []string) {
	for i := range m.join.Sources {
		if source := &m.join.Sources[i]; !source.Optional && !has(row, i) {
			names = append(names, source.Name)
		}
	}
	return names
}

func has(row *record.WindowRow, source int) bool { return row.Values[source].Count() > 0 }

// reportLacking reports a window that gives no row. It is a dead letter unless all its records may be dropped.
func (m *rowMaker) reportLacking(o *outcome, lacking []string) {
	if !o.row.Final {
		return
	}
	o.Kind, o.Detail = operator.FilteredRow, "the window closed with no record from "+strings.Join(lacking, " or ")
	for i := range m.join.Sources {
		if has(o.row, i) && m.join.Sources[i].Unmatched == spec.UnmatchedDead {
			o.fail(record.TimedOut, o.Detail)
		}
	}
	o.sendRow()
}

// lookUp looks a row up in each table in turn, and applies the join's where on the way. It returns the table
// that the row must wait for, if any. Otherwise the outcome is still a Row if it has all that it needs.
func (m *rowMaker) lookUp(o *outcome, matched clock.Moment) (awaited *lookup.Table) {
	order, beforeWhere := m.reader.LookupOrder()
	m.folds.Show(o.row)
	o.date = o.row.End - 1
	if !o.row.Final {
		o.date = min(o.date, max(matched.Now, o.row.Start))
	}
	asked := 0
	for ; o.Kind == operator.Row; asked++ {
		if asked == beforeWhere {
			m.applyWhere(o)
		}
		if asked == len(order) || o.Kind != operator.Row {
			break
		}
		t := m.tables.At(order[asked])
		switch verdict := m.tables.Ask(t, rowValues{o}, 0, matched); verdict {
		case lookup.Proceed:
		case lookup.MustWait:
			return t
		case lookup.Drop:
			o.Kind, o.lacked = operator.DroppedRow, t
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
	return nil
}

func (m *rowMaker) applyWhere(o *outcome) {
	m.reader.Now = m.clock.Present(o.Time())
	switch passes, err := m.reader.Screen(rowValues{o}); {
	case err != nil:
		o.fail(record.Invalid, err.Error())
	case !passes:
		o.Kind = operator.FilteredRow
	}
}

func (m *rowMaker) finish(o *outcome) {
	if o.Kind == operator.Row {
		if err := m.reader.Compute(); err != nil {
			o.fail(record.Invalid, err.Error())
		}
	}
	o.sendRow()
}

// postpone has a row wait for a table or, if awaited is nil, behind an earlier row of its key.
func (m *rowMaker) postpone(row *record.WindowRow, matched clock.Moment, awaited *lookup.Table) {
	rows := &m.tables.Waiting
	slot := records.Slot{Flags: records.Joined, Stored: m.out.join.scheduler.earliestOpen()} // see [outcome.Earliest]
	member := rows.Store.Add(slot, &records.Contents{Key: row.Key, Data: m.folds.pack(row)})
	waiting := &lookup.Row{Matched: matched, Members: []records.Ref{member}}
	switch first := rows.Add(waiting); {
	case first && awaited != nil:
		rows.Block(waiting, awaited)
	case first: // the cold part has failed, and lost the row before
		m.resume(waiting)
	}
}

// retry looks a blocked row up again, and then the rows behind it, until one has to wait.
// The row is nil if the cold part has failed.
func (m *rowMaker) retry(waiting *lookup.Row) {
	if rows := &m.tables.Waiting; waiting != nil {
		rows.Unblock(waiting)
		m.resume(waiting)
		rows.Fit()
	}
}

// resume works through a key's queue from its first row, which is not blocked.
func (m *rowMaker) resume(waiting *lookup.Row) {
	for rows := &m.tables.Waiting; waiting != nil; waiting = rows.Remove(waiting) {
		row, _ := m.folds.unpack(rows.Store.Data(waiting.Members[0]))
		o := m.out.beginRow(row)
		if awaited := m.lookUp(o, waiting.Matched); awaited != nil {
			rows.Block(waiting, awaited)
			return
		}
		m.finish(o)
	}
}

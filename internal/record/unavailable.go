package record

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/debezium"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is how a table takes a Debezium update that leaves out unchanged values. The shard fills each one in from
// the table's earlier entry. If it cannot, and the join could use the value, the change is invalid.

// judgeUnavailable revises what [Reader.readChange] has made of a change with a key, since what the expressions
// made of a placeholder counts for nothing. completed says that the change is from [Reader.Complete].
func (r *Reader) judgeUnavailable(p *inputPlan, completed bool) {
	found := &r.reading
	columns := debezium.UnavailableColumns(found.Data)
	if len(columns) == 0 || r.ruledOutWithout(p, columns) {
		return
	}
	if !completed {
		found.Incomplete, found.Filtered, found.Removes, found.Reason, found.Detail = true, false, false, "", ""
		return
	}
	for _, column := range columns {
		if r.usesColumn(found.Source, column) {
			found.Filtered, found.Removes, found.Reason = false, true, Invalid
			found.Detail = fmt.Sprintf("the column %q is %s, and the table has no earlier value for it, since the row is new to the table "+
				"or the update has changed what it is looked up by: give the database's table REPLICA IDENTITY FULL", spec.Shorten(column), debezium.Unavailable)
			return
		}
	}
}

// ruledOutWithout reports whether the change just read is filtered or deletes its key, whatever some columns have.
func (r *Reader) ruledOutWithout(p *inputPlan, columns []string) bool {
	inColumns := func(l lookup) bool { return slices.ContainsFunc(columns, l.inColumn) }
	switch found, t := &r.reading, p.table; {
	case found.Filtered: // delete_when comes first, unless where says that the event is another table's
		return !p.where.dependsOn(inColumns) && (!t.ignoresFiltered || !p.where.readsBody || !t.deleteWhen.dependsOn(inColumns))
	case found.Removes && found.Reason == "":
		return !t.deleteWhen.dependsOn(inColumns)
	}
	return false
}

func (l lookup) inColumn(column string) bool { return l.computed == nil && l.field.inColumn(column) }

func (f field) inColumn(column string) bool {
	return f.origin == fromBody && (f.name == column || f.path[0] == column)
}

// usesColumn reports whether a column of a table's records can have a bearing on a row.
func (p *plan) usesColumn(table int, column string) bool {
	changes, held := p.inputs[table], p.held[table]
	named := slices.Concat(changes.placing(), changes.many(), changes.evaluated, changes.dedupe, held.selected, held.evaluated)
	if slices.ContainsFunc(named, func(l lookup) bool { return l.inColumn(column) }) {
		return true
	}
	if held != changes && !slices.ContainsFunc(changes.declared, func(f field) bool { return f.inColumn(column) }) {
		return false // the table does not keep the column
	}
	for input := table; input >= 0; input = p.inputs[input].table.parent {
		if slices.ContainsFunc(p.held[input].picked, func(f field) bool { return f.origin == wholeRecord }) {
			return true
		}
	}
	return false
}

// MayChangeShards reports whether some number of shards would keep a change's record apart from the earlier
// record of the same database row, which has a given group.
func (r *Reading) MayChangeShards(earlierGroup []byte) bool {
	if r.Grouped {
		return !bytes.Equal(earlierGroup, r.Group) || len(r.Group) == 0 && r.OldKey != nil
	}
	return r.OldKey != nil && !r.Everywhere
}

// Complete returns the [Reading.Incomplete] change just read, with each unavailable column as it is in
// the table's earlier entry, which may have no data. A column that neither the entry nor the event's
// earlier image has keeps its placeholder. The result is valid until the next call.
func (r *Reader) Complete(rec, earlier *Record) *Record {
	e := r.inputs[r.reading.Source].events
	images := [][]byte{earlier.Header.Get(columnsHeader), earlier.Data, rec.Header.Get(beforeHeader)}
	data := debezium.AppendCompleted(e.completed.Data[:0], r.reading.Data, images...)
	e.completed = *rec
	e.completed.Data = data
	return &e.completed
}

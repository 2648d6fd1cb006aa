package window

import (
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// outcome is the outcome that is being decided, which is about a record or about a window. It is its own
// [operator.Contents], so it must define every method of that interface itself.
type outcome struct {
	operator.Outcome
	join    *Join
	emit    operator.Emit
	stopped bool // emit has returned false

	key []byte
	rec *record.Record    // nil for a window
	row *record.WindowRow // nil for a record
	// date is the time as of which the row looks up a history.
	date   int64
	asked  []int         // the places of the tables that were looked up, in order
	lacked *lookup.Table // the table that has no record for the row, if that is why there is none
}

func newOutcome(join *Join, emit operator.Emit) *outcome {
	o := &outcome{join: join, emit: emit}
	o.Contents = o
	return o
}

func (o *outcome) begin(kind operator.Kind, key []byte) {
	o.Kind, o.Members, o.Reason, o.Detail, o.Window = kind, o.Members[:0], "", "", operator.Span{}
	o.key, o.rec, o.row, o.asked, o.lacked = key, nil, nil, nil, nil
}

func (o *outcome) send() { o.stopped = o.stopped || !o.emit(&o.Outcome) }

func (o *outcome) beginRecord(kind operator.Kind, rec *record.Record, input int, key []byte) {
	o.begin(kind, key)
	o.rec, o.Members = rec, append(o.Members, operator.Member{Position: rec.Position, Source: input, Settled: true})
}

// settle reports the fate of the record just read.
func (o *outcome) settle(kind operator.Kind, rec *record.Record, found *record.Reading) {
	o.beginRecord(kind, rec, found.Source, found.RawKey)
	o.send()
}

// refuse reports a record's dead letter.
func (o *outcome) refuse(rec *record.Record, key []byte, reason record.Reason, detail string) {
	o.beginRecord(operator.Dead, rec, spec.InputIndex(o.join.join, rec.Source), key)
	o.Reason, o.Detail = reason, detail
	o.send()
}

// beginRow starts a Row outcome, which has no members: its records were settled when they were added.
func (o *outcome) beginRow(row *record.WindowRow) *outcome {
	o.begin(operator.Row, row.Key)
	o.row, o.Window = row, operator.Span{Start: row.Start, End: row.End}
	return o
}

// fail turns a row into a dead letter. Its one member is the window itself: see [packed].
func (o *outcome) fail(reason record.Reason, detail string) {
	o.Kind, o.Reason, o.Detail = operator.DeadRow, reason, detail
	o.Members = append(o.Members[:0], operator.Member{Source: o.firstSource()})
}

// sendRow reports what has become of a row. An update that cannot be made is no dead letter, since the
// window's final row is still to come, and has the same records.
func (o *outcome) sendRow() {
	if o.row.Final || o.Kind != operator.DeadRow {
		o.send()
	}
}

// firstSource returns the first source that has a record in the window.
func (o *outcome) firstSource() int {
	for source := range o.join.join.Sources {
		if has(o.row, source) {
			return source
		}
	}
	return 0
}

func (o *outcome) RawKey() []byte  { return o.key }
func (o *outcome) Time() time.Time { return time.Unix(0, o.join.clock.Log) }
func (o *outcome) Unabridge()      {}

func (o *outcome) Missing() (names []string) {
	for source := 0; source < len(o.join.join.Sources) && o.row != nil; source++ {
		if !has(o.row, source) {
			names = append(names, o.join.join.Sources[source].Name)
		}
	}
	if o.lacked != nil {
		names = append(names, o.lacked.Name)
	}
	return names
}

func (o *outcome) Record(int) record.Record {
	if o.rec != nil {
		return *o.rec
	}
	rec := record.Record{Source: o.join.join.Sources[o.firstSource()].Name}
	if o.Kind == operator.DeadRow {
		rec.Stored, rec.Data = clock.Time(o.join.clock.Log), o.join.folds.pack(o.row)
	}
	return rec
}

func (o *outcome) ReadsHeader(i int, name string) bool {
	return o.rec != nil && o.join.reader.ReadsHeader(o.Members[i].Source, name)
}

func (o *outcome) OfTable() bool {
	return o.rec != nil && o.Members[0].Source >= len(o.join.join.Sources)
}

func (o *outcome) WhyFiltered() string {
	switch {
	case o.rec != nil:
		return o.join.reader.WhyFiltered()
	case o.Detail != "":
		return o.Detail
	}
	return o.join.reader.WhyRowFiltered()
}

func (o *outcome) Lookups() (lookups []operator.Lookup) {
	for _, place := range o.asked {
		t := o.join.tables.At(place)
		lookups = append(append(lookups, t.Describe(t == o.lacked)), t.MissesInside()...)
	}
	return lookups
}

func (o *outcome) Lacked() (table string, key []string) {
	if o.lacked == nil {
		return "", nil
	}
	return o.lacked.Name, o.lacked.AskedKey()
}

// Origin is not known of a window's records. A row is known by its key and its window.
func (o *outcome) Origin(int) (_ record.Origin, stored int64) { return record.Origin{}, 0 }

func (o *outcome) Matched() (at int64, onEventTime bool) { return o.Window.End, o.join.join.Timed() }

// Earliest depends on the Join's state alone. No later row has a time before it, so a
// join that reads the rows may date them by their start or by any of their records.
func (o *outcome) Earliest() int64 {
	earliest := o.join.scheduler.earliestOpen()
	if _, stored, waits := o.join.tables.Waiting.OldestTimes(); waits { // a row's stored time is what that time was when the row began to wait
		earliest = min(earliest, stored)
	}
	return earliest
}

func (o *outcome) AppendRow(dst []byte, limit int) ([]byte, bool) {
	start, reader := len(dst), o.join.reader
	stop := start + min(limit, math.MaxInt-start)
	columns := reader.Columns()
	for i := range columns {
		if c := &columns[i]; c.Flat {
			dst = reader.AppendFlat(dst, i, rowValues{o})
		} else {
			dst = rowValues{o}.AppendColumn(append(dst, c.Prefix...), c.Picks)
		}
		if len(dst) >= stop {
			return dst[:start], false
		}
	}
	if len(dst) == start {
		return append(dst, "{}"...), true
	}
	dst[start] = '{' // in place of the first field's comma
	return append(dst, '}'), true
}

// rowValues is a window's row as a [record.Match]. All but its tables' values are in the plan: see [record.WindowPlan.Show].
type rowValues struct{ o *outcome }

func (v rowValues) AppendColumn(dst []byte, picks []record.Pick) []byte {
	for i := range picks {
		p := &picks[i]
		if !p.OfRow() {
			if with, found := v.o.join.tables.OfInput(p.Source).AppendFound(dst, p); found {
				return with
			}
		} else if value := p.Found(); value != nil {
			return append(dst, value...)
		}
	}
	return append(dst, "null"...)
}

func (rowValues) Collected(int, func(data, computed []byte)) {}

func (v rowValues) Time(input int) (int64, bool) {
	if input < len(v.o.join.join.Sources) {
		return v.o.date, true
	}
	return v.o.join.tables.OfInput(input).FoundTime()
}

func (rowValues) Uncomputed() error { return nil }

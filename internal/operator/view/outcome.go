package view

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// emitter hands outcomes to the operator's caller.
type emitter struct {
	outcome outcome
	emit    operator.Emit
	stopped bool // emit has returned false
}

func newEmitter(v *View, emit operator.Emit) *emitter {
	e := &emitter{outcome: outcome{view: v}, emit: emit}
	e.outcome.Contents = &e.outcome
	return e
}

func (e *emitter) begin(kind operator.Kind, change *record.Record, key []byte) *outcome {
	o := &e.outcome
	o.Kind, o.Members, o.Reason, o.Detail, o.Replaces, o.change, o.key = kind, o.Members[:0], "", "", false, change, key
	return o
}

func (e *emitter) send() { e.stopped = e.stopped || !e.emit(&e.outcome.Outcome) }

// settle reports the fate of a change.
func (e *emitter) settle(kind operator.Kind, change *record.Record, table int, key []byte, reason record.Reason, detail string) {
	o := e.begin(kind, change, key)
	o.Members, o.Reason, o.Detail = append(o.Members, operator.Member{Position: change.Position, Source: table, Settled: true}), reason, detail
	e.send()
}

// give reports the row just made, or its removal.
func (e *emitter) give(kind operator.Kind, replaces bool) {
	e.begin(kind, nil, e.outcome.view.maker.made.key).Replaces = replaces
	e.send()
}

// deadRow reports that the row just made has failed. Its member is the first table's record, at the
// place of the change that led to the failure.
func (e *emitter) deadRow(at record.Position) {
	made := &e.outcome.view.maker.made
	o := e.begin(operator.DeadRow, nil, made.key)
	o.Members, o.Reason, o.Detail = append(o.Members, operator.Member{Position: at, Source: root}), made.reason, made.detail
	e.send()
}

// outcome is the outcome that is being decided. It is its own [operator.Contents].
type outcome struct {
	operator.Outcome
	view *View
	// change is the one member, or nil if the outcome is about the row just made.
	change *record.Record
	key    []byte
}

func (o *outcome) RawKey() []byte  { return o.key }
func (o *outcome) Time() time.Time { return time.Unix(0, o.view.clock.Log) }
func (o *outcome) OfTable() bool   { return o.change != nil && o.Members[0].Source >= 0 }

func (o *outcome) WhyFiltered() string { return o.view.reader.WhyFiltered() }

func (o *outcome) Record(int) record.Record {
	switch {
	case o.change != nil:
		return *o.change
	case o.Kind != operator.DeadRow:
		return record.Record{Source: o.view.join.Tables[root].Name}
	}
	rec := o.view.tables.At(root).FoundRecord()
	rec.Position = o.Members[0].Position
	return rec
}

func (o *outcome) ReadsHeader(i int, name string) bool {
	return i < len(o.Members) && o.view.reader.ReadsHeader(o.Members[i].Source, name)
}

func (o *outcome) AppendRow(dst []byte, limit int) ([]byte, bool) {
	text := o.view.maker.made.text
	if len(text) > limit {
		return dst, false
	}
	return append(dst, text...), true
}

func (o *outcome) Matched() (at int64, onEventTime bool) {
	return max(o.view.clock.Log, o.view.progress.Newest), false
}

// A view has no partners to miss, no event time, and no outcome for a key that a table lacks. Its rows are
// known by their keys, and not by the origins of their records.

func (o *outcome) Missing() []string                 { return nil }
func (o *outcome) Lookups() []operator.Lookup        { return nil }
func (o *outcome) Lacked() (string, []string)        { return "", nil }
func (o *outcome) Unabridge()                        {}
func (o *outcome) Earliest() int64                   { return 0 }
func (o *outcome) Origin(int) (record.Origin, int64) { return record.Origin{}, 0 }

package record

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/debezium"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is how the events of format: debezium are read. To open an event is to make a record
// whose data is the database's row, and whose headers have the rest. Whoever meets an event
// first opens it: the router, or else the shard. From then on it is a record like any other,
// in a log, a snapshot or a dead letter.

// The headers of an opened event. They are stored: do not change them.
const (
	// opHeader has the event's [debezium.Op], and shows that the event has been opened.
	opHeader = "Jetjoin-Op"
	// sourceHeader has the event's source, if the join has a use for that.
	sourceHeader = "Jetjoin-Source"
	// beforeHeader has the row as it was before a table's change.
	beforeHeader = "Jetjoin-Before"
	// columnsHeader is on the entry of a table with fields. It has the columns that the table's
	// expressions read, which the entry itself may lack, for a change in which they are unavailable.
	columnsHeader = "Jetjoin-Columns"
)

// eventPlan is what reading an input's events takes.
type eventPlan struct {
	decoder      *debezium.Decoder
	keepsSource  bool
	columnsToAdd []string // see columnsHeader

	op                debezium.Op // of the event just read
	opened, completed Record
	oldKey, header    []byte
}

// compileEvents comes last, when every field that the join names is known.
func (p *plan) compileEvents() *spec.Error {
	inEvent := func(f field) bool { return f.origin == fromEvent }
	isFeed := func(source spec.Source) bool { return source.Format == spec.FormatDebezium }
	for i, source := range spec.Inputs(p.join) {
		input, named := p.inputs[i], p.inputs[i].named()
		// A field that select writes without a source is picked from all sources, and one of them will do.
		if isFeed(*source) || input.table != nil || !slices.ContainsFunc(p.join.Sources, isFeed) {
			named = append(named, p.held[i].picked...)
		}
		if !isFeed(*source) {
			if at := slices.IndexFunc(named, inEvent); at >= 0 {
				return spec.Mistake(spec.InputPath(p.join, i), fmt.Sprintf(
					`%s is a part of a Debezium event, and %s has none: add "format: debezium" or, for a field of that name, write \%[1]s`, named[at].name, source.Name))
			}
			continue
		}
		input.events, p.hasEvents = &eventPlan{decoder: debezium.NewDecoder()}, true
		input.events.keepsSource = input.table != nil && input.time != nil ||
			slices.ContainsFunc(named, func(f field) bool { return inEvent(f) && f.inSource != "" })
		if p.held[i] != input {
			input.events.columnsToAdd = input.evaluatedColumns()
		}
	}
	return nil
}

// evaluatedColumns returns the names at the top of a record that the input's expressions or its time may read.
func (p *inputPlan) evaluatedColumns() (names []string) {
	for _, l := range slices.Concat(p.evaluated, p.placing()[len(p.key):]) {
		if l.origin == fromBody && l.computed == nil {
			names = append(names, l.name, l.path[0])
		}
	}
	return names
}

// Open returns the record of a Debezium event, which is valid until the next event is opened or
// read. Any other record comes back as it is, and so does an event that [Reader.Read] finds invalid.
// Open then applies [Reader.Hold].
func (r *Reader) Open(rec *Record) *Record {
	if !r.hasEvents && !r.hasHold {
		return rec
	}
	return r.Hold(r.openIfEvent(rec))
}

func (r *Reader) openIfEvent(rec *Record) *Record {
	if !r.hasEvents {
		return rec
	}
	if input := spec.InputIndex(r.join, rec.Source); input >= 0 && r.inputs[input].events != nil && !r.inputs[input].isBareKey(rec) {
		if opened, err := r.inputs[input].open(rec); err == nil {
			return opened
		}
	}
	return rec
}

// open returns a record along with the error if only some of its values are at fault.
func (p *inputPlan) open(rec *Record) (*Record, error) {
	if rec.Header.Get(opHeader) != nil {
		return rec, nil
	}
	e := p.events
	event, err := e.decoder.Decode(rec.Data)
	if event.Op == "" {
		return nil, err
	}
	header, data := e.opened.Header[:0], event.After
	switch {
	case event.Op == debezium.Delete:
		data = event.Before
	case !event.Op.Writes():
		data = []byte("{}")
	case event.Before != nil && p.table != nil:
		header = appendHeaderLine(header, beforeHeader, event.Before)
	}
	if header = appendHeaderLine(header, opHeader, event.Op); e.keepsSource && event.Source != nil {
		header = appendHeaderLine(header, sourceHeader, event.Source)
	}
	header = append(header, rec.Header...)
	e.opened = *rec
	e.opened.Header, e.opened.Data = header, data
	return &e.opened, err
}

func appendHeaderLine[Text ~string | ~[]byte](h Header, name string, value Text) Header {
	return append(append(append(append(h, name...), ": "...), value...), '\n')
}

func opOf(opened *Record) debezium.Op { return debezium.Op(opened.Header.Get(opHeader)) }

// hasRow reports whether a record that [Reader.Open] has returned is one for each to split.
func (p *inputPlan) hasRow(rec *Record) bool {
	if p.events == nil {
		return true
	}
	op := opOf(rec)
	return op.Writes() || op == debezium.Delete && p.table != nil
}

// eventValue returns the JSON value of $op or $source.NAME, or nil.
func eventValue(f *field, rec *Record) []byte {
	if f.inSource != "" {
		return debezium.Field(rec.Header.Get(sourceHeader), f.inSource)
	}
	if op := opOf(rec); op.Writes() || op == debezium.Delete || op == debezium.Truncate {
		return []byte(`"` + op + `"`)
	}
	return nil
}

// readEvent is [Reader.Locate] for an input with format: debezium.
func (r *Reader) readEvent(p *inputPlan, rec *Record) {
	found, e := &r.reading, p.events
	opened, fault := p.open(rec)
	if opened == nil {
		found.Reason, found.Detail, found.Shard = Invalid, fault.Error(), r.shardOf(nil)
		return
	}
	switch e.op = opOf(opened); {
	case p.table != nil && e.op.Writes():
		r.readWrite(p, opened, fault)
	case p.table != nil && (e.op == debezium.Delete || e.op == debezium.Truncate):
		r.readRemoval(p, opened, fault)
	case e.op.Writes():
		if r.read(p, opened); fault != nil {
			found.Filtered, found.Reason, found.Detail = false, Invalid, fault.Error()
		}
		found.Shard = r.shardOf(found.RawKey)
	default:
		// A delete gets its key, so that explain can tell of it.
		found.Data = r.scanKey(p, opened)
		found.Reason, found.Detail = "", ""
		found.Filtered, found.rowless, found.Shard = true, true, r.shardOf(found.RawKey)
	}
}

// scanKey reads nothing but a record's key, and returns the record on one line.
func (r *Reader) scanKey(p *inputPlan, rec *Record) []byte {
	found := &r.reading
	data, err := p.scanner.Scan(rec.Data)
	if err != nil {
		found.Reason, found.Detail = Invalid, err.Error()
		return nil
	}
	r.meet(p, rec)
	_ = p.computed.evaluate() // if the key needs a field that fails, the key is null
	if found.Reason, found.Detail = r.readKey(p); found.Reason != "" {
		found.RawKey = found.RawKey[:0]
	}
	return data
}

// whyRowless says why the event just read is filtered, whatever the settings are.
func (e *eventPlan) whyRowless() string {
	words := map[debezium.Op]string{debezium.Delete: "delete", debezium.Truncate: "truncate", debezium.Message: "message"}
	return fmt.Sprintf("the event is a %s, which brings no row", cmp.Or(words[e.op], string(e.op)))
}

// readWrite reads an event that gives a table's key a record.
func (r *Reader) readWrite(p *inputPlan, rec *Record, fault error) {
	found, e := &r.reading, p.events
	e.oldKey = e.oldKey[:0]
	if before := *rec; rec.Header.Get(beforeHeader) != nil {
		before.Data = rec.Header.Get(beforeHeader)
		r.scanKey(p, &before)
		e.oldKey = append(e.oldKey, found.RawKey...)
		r.begin(rec)
	}
	r.readChange(p, rec)
	switch hasKey := len(found.RawKey) > 0; {
	case bytes.Contains(found.RawKey, []byte(debezium.Unavailable)):
		r.begin(rec).Data = rec.Data
		found.Reason, found.Detail = NoKey, "the key is "+debezium.Unavailable+": give the database's table REPLICA IDENTITY FULL"
	case fault == nil && hasKey:
		r.judgeUnavailable(p, rec == &e.completed)
	case fault != nil && (!found.Filtered || !p.table.ignoresFiltered):
		found.Filtered, found.Removes, found.Reason, found.Detail = false, hasKey, Invalid, fault.Error()
	}
	if ignored := found.Filtered && p.table.ignoresFiltered; !ignored && len(e.oldKey) > 0 && !bytes.Equal(e.oldKey, found.RawKey) {
		found.OldKey, found.oldShard = e.oldKey, r.shardOf(e.oldKey)
		if len(found.RawKey) == 0 {
			found.Removes = true
			r.dateRemoval(p, rec)
		}
	}
	r.findShards(p.table)
}

// readRemoval reads a table's delete or truncate. A delete may have nothing of its row but the
// key, so a where that reads the row does not apply to it.
func (r *Reader) readRemoval(p *inputPlan, rec *Record, fault error) {
	found := &r.reading
	if found.Data = r.scanKey(p, rec); found.Data == nil {
		r.findShards(p.table)
		return
	}
	switch _, ignored, _ := p.judgeChange(true); {
	case ignored:
		found.Filtered, found.Reason, found.Detail = true, "", ""
	case p.events.op == debezium.Truncate:
		found.Truncates, found.RawKey, found.Reason, found.Detail = true, found.RawKey[:0], "", ""
	case fault != nil:
		found.Reason, found.Detail = Invalid, fault.Error()
	case found.Reason == NoKey:
		found.Detail += ` in the delete's "before": unless the key is the primary key, give the database's table REPLICA IDENTITY FULL`
	}
	if found.Removes = found.Truncates || !found.Filtered && len(found.RawKey) > 0; found.Removes {
		r.dateRemoval(p, rec)
	}
	r.findShards(p.table)
	found.Everywhere = found.Everywhere || found.Truncates
}

// dateRemoval gives a history's removal its time. A time in the row is that of the row's last
// update, so the time at which the database made the change stands in for it.
func (r *Reader) dateRemoval(p *inputPlan, rec *Record) {
	if p.time == nil {
		return
	}
	if !p.time.needsBody() {
		if reason, _ := r.readTime(p); reason == "" {
			return
		}
	}
	r.reading.Time = cmp.Or(rec.Stored, r.Now)
	const most = 1 << 43 // in 2248, shortly before nanoseconds overflow
	if ms, err := strconv.ParseInt(string(eventValue(&field{inSource: "ts_ms"}, rec)), 10, 64); err == nil && 0 < ms && ms < most {
		r.reading.Time = time.UnixMilli(ms)
	}
}

// entryHeader is [Reader.KeptHeader] for an opened event. asked says that rows may need its headers.
func (e *eventPlan) entryHeader(rec *Record, asked bool) Header {
	e.header = e.header[:0]
	if e.columnsToAdd != nil {
		columns := rec.Header.Get(columnsHeader)
		if e.header = append(e.header, columnsHeader+": "...); columns != nil { // rec is an entry that is being loaded again
			e.header = append(e.header, columns...)
		} else {
			e.header = debezium.AppendColumns(e.header, rec.Data, e.columnsToAdd)
		}
		e.header = append(e.header, '\n')
	}
	if asked {
		for name, value := range rec.Header.all() {
			if string(name) != beforeHeader && string(name) != columnsHeader {
				e.header = appendHeaderLine(e.header, string(name), value)
			}
		}
	}
	return e.header
}

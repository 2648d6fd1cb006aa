// Package debezium reads the change events that Debezium writes with Kafka Connect's JSON converter.
//
// A shard decodes the events that are fed to it, and decodes them again in a replay. So what
// an event gives is part of the rules of deciding.
package debezium

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// Op says what kind of event one is.
type Op string

// The values of an event's op field.
const (
	Create   Op = "c"
	Read     Op = "r" // a row of a snapshot
	Update   Op = "u"
	Delete   Op = "d"
	Truncate Op = "t"
	Message  Op = "m" // what PostgreSQL's pg_logical_emit_message writes
)

// The kinds of event that have no op field.
const (
	Tombstone    Op = "tombstone"
	Heartbeat    Op = "heartbeat"
	SchemaChange Op = "schema change"
	Transaction  Op = "transaction"
)

// Writes reports whether such an event gives a row its values.
func (op Op) Writes() bool { return op == Create || op == Read || op == Update }

// Event is a decoded event. Its parts are JSON objects on one line, or nil.
type Event struct {
	Op Op
	// Before and After are the images of the row. An op that writes has After, and a delete has Before.
	Before, After []byte
	Source        []byte
}

// Field returns the value of a field of an event's Source, or nil. It takes any bytes.
func Field(source []byte, name string) []byte {
	if value := member(source, name); utf8.Valid(value) {
		return value
	}
	return nil
}

// Decoder is not safe for concurrent use.
type Decoder struct {
	message, payload *envelope
	schemas          schemaCache
	before, after    rowWriter
}

// NewDecoder returns a Decoder that knows no schema yet.
func NewDecoder() *Decoder { return &Decoder{message: newEnvelope(), payload: newEnvelope()} }

// Decode returns the event in a message's body. The event is valid until the next call.
//
// If the only fault is that some values do not fit their schema, the event comes with the error,
// and has null for those values. After any other error its Op is empty.
func (d *Decoder) Decode(body []byte) (Event, error) {
	e, schema, err := d.unwrap(jsonscan.TrimSpace(jsonscan.TrimMark(body)))
	if err != nil {
		return Event{}, err
	} else if e == nil {
		return Event{Op: Tombstone}, nil
	}
	op, err := e.kind()
	if err != nil {
		return Event{}, err
	}
	event := Event{Op: op}
	if isObject(e.source.Value) {
		event.Source = e.source.Value
	}
	if !op.Writes() && op != Delete {
		return event, nil
	}
	if err := e.checkImages(op); err != nil {
		return Event{}, err
	}
	images, err := d.schemas.get(schema)
	if err != nil {
		return Event{}, err
	}
	var misfit error
	if isObject(e.before.Value) {
		event.Before, misfit = d.before.write("before", e.before.Value, images.before)
	}
	if op.Writes() {
		// The earlier image only names a key here, so a misfit in it costs no record.
		event.After, misfit = d.after.write("after", e.after.Value, images.after)
	}
	return event, misfit
}

// unwrap scans the event, inside its wrapper if it has one. The envelope is nil for a tombstone.
func (d *Decoder) unwrap(body []byte) (_ *envelope, schema []byte, err error) {
	if isNull(body) {
		return nil, nil, nil
	}
	if err := d.message.scan(body); err != nil {
		return nil, nil, err
	}
	switch payload := d.message.payload.Value; {
	case payload == nil || d.message.op.Value != nil:
		return d.message, nil, nil
	case isNull(payload):
		return nil, nil, nil
	case !isObject(payload):
		return nil, nil, fmt.Errorf(`%s: its field "payload" is %s, which is not an object`, notAnEvent, excerpt(payload))
	default:
		return d.payload, d.message.schema.Value, d.payload.scan(payload)
	}
}

const notAnEvent = "the record is not a Debezium event"

// envelope finds the fields of an event, or of its wrapper.
type envelope struct {
	scanner jsonscan.Scanner
	text    []byte

	schema, payload, op, before, after, source, ddl, tableChanges, status *jsonscan.Place
}

func newEnvelope() *envelope {
	e := new(envelope)
	watch := func(name string) *jsonscan.Place { return e.scanner.Watch([]string{name})[0] }
	e.schema, e.payload = watch("schema"), watch("payload")
	e.op, e.before, e.after, e.source = watch("op"), watch("before"), watch("after"), watch("source")
	e.ddl, e.tableChanges, e.status = watch("ddl"), watch("tableChanges"), watch("status")
	return e
}

func (e *envelope) scan(object []byte) (err error) {
	e.text, err = e.scanner.Scan(object)
	return err
}

func (e *envelope) kind() (Op, error) {
	if written := e.op.Value; written != nil {
		for _, op := range [...]Op{Create, Read, Update, Delete, Truncate, Message} {
			if len(written) == len(`"c"`) && written[0] == '"' && written[1] == op[0] {
				return op, nil
			}
		}
		return "", fmt.Errorf(`%s: its field "op" is %s, which is none of "c", "r", "u", "d", "t" and "m"`, notAnEvent, excerpt(written))
	}
	switch status := string(e.status.Value); {
	case e.ddl.Value != nil || e.tableChanges.Value != nil:
		return SchemaChange, nil
	case (status == `"BEGIN"` || status == `"END"`) && member(e.text, "event_count") != nil:
		return Transaction, nil
	case hasOnlyTimes(e.text):
		return Heartbeat, nil
	}
	return "", errors.New(notAnEvent + `: it has no field "op". If a transform such as ExtractNewRecordState flattens the events, remove that transform, or remove "format: debezium"`)
}

func hasOnlyTimes(object []byte) (only bool) {
	for name := range members(object) {
		if only = string(name) == "ts_ms" || string(name) == "ts_us" || string(name) == "ts_ns"; !only {
			break
		}
	}
	return only
}

func (e *envelope) checkImages(op Op) error {
	before, after := e.before.Value, e.after.Value
	switch {
	case op == Delete && isNull(before):
		return errors.New(`the delete has no field "before", so it names no row: give the database's table a primary key, or REPLICA IDENTITY FULL`)
	case !isNull(before) && !isObject(before):
		return fmt.Errorf(`%s: its field "before" is %s, which is not an object`, notAnEvent, excerpt(before))
	case op != Delete && after == nil:
		return fmt.Errorf(`%s: its op is %q, and it has no field "after"`, notAnEvent, op)
	case op != Delete && !isObject(after):
		return fmt.Errorf(`%s: its op is %q, and its field "after" is %s, which is not an object`, notAnEvent, op, excerpt(after))
	}
	return nil
}

package shardlog

import (
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Event is one thing that an entry says has happened.
type Event struct {
	Kind    EventKind
	Time    time.Time      // of TimePassed
	Record  *record.Record // of Arrived and Refused
	Again   bool           // of Arrived: it was a dead letter
	Reason  record.Reason  // of Refused, with a sentence in Detail
	Detail  string
	Row     []record.Record // of RowAgain
	Cursors Cursors         // of Progressed
	Counts  Counts          // of Filtered
	Limits  ClockLimits     // of ClockLimited
	Table   string          // of Cleared
}

// EventKind is the sort of an [Event].
type EventKind uint8

// The kinds of event.
const (
	TimePassed   EventKind = iota + 1 // the log has reached a time
	Arrived                           // a record has come
	Refused                           // a record could not be decoded, or was too large for a bundle
	Progressed                        // the router has read the user's streams this far
	Ended                             // there will be no more input
	Filtered                          // the router has left records out
	RowAgain                          // the records of a row that was a dead letter have come
	Cleared                           // a table has lost its entries, to be loaded again
	ClockLimited                      // other joins set new limits on the clock, replacing their earlier limits
)

// Decoder turns the entries of one log into events. Which events an entry gives,
// and in which order, is part of the format.
type Decoder struct {
	// Driven says that time comes from Router bundles alone. JetStream's stamps
	// then are ignored, so a router that is behind causes no timeout.
	Driven bool
	// Rules is the version that the shard decides by at the next entry. Zero is the newest.
	Rules version.Number

	unpacker Unpacker
	items    itemReader
	event    Event
	expanded Entry // a compressed pack, as it was before
}

// LabelOf returns the label of a bundle, and the zero value for any other entry.
func LabelOf(e *Entry) Label {
	if kind, own := names.ReadLog(e.Subject); !own || Kind(kind) == Tick {
		return Label{}
	}
	label, _, _ := ReadLabel(e.Data) // Decode reports what is wrong with it
	return label
}

// Decode calls visit with each event of an entry. An event, with its record's data, is valid only
// during that call, and visit must not change it. The only error is a
// [*version.NewerError], which comes before any event.
func (d *Decoder) Decode(e *Entry, visit func(*Event)) error {
	last, own := names.ReadLog(e.Subject)
	if own && Kind(last) != Tick {
		return d.decodeBundle(e, Kind(last), visit)
	}
	d.stamp(e, visit)
	if !own {
		d.decodeMessage(e, last, visit)
	}
	return nil
}

// decodeMessage visits the records of a producer's message.
func (d *Decoder) decodeMessage(e *Entry, source string, visit func(*Event)) {
	if isCompressedPack(e.Header) {
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		data, err := expand(buffer, e.Data)
		if err != nil {
			visit(d.say(Event{Kind: Refused, Record: d.unpacker.Whole(e, source), Reason: record.Invalid, Detail: err.Error()}))
			return
		}
		d.expanded = *e
		d.expanded.Data, e = data, &d.expanded
	}
	d.unpacker.Rules = d.Rules
	event := d.say(Event{Kind: Arrived})
	for event.Record = range d.unpacker.Records(e, source) {
		visit(event)
	}
}

func (d *Decoder) decodeBundle(e *Entry, kind Kind, visit func(*Event)) error {
	givesTime := d.Driven && kind == Router
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	label, encoded, err := openBundle(buffer, e.Data)
	if version.IsNewer(err) {
		return fmt.Errorf("entry %d of the log: %w", e.Seq, err)
	}
	var runs []run
	if err == nil {
		runs, err = d.items.read(label.Version, e.Seq, encoded)
	}
	d.stamp(e, visit)
	if err != nil {
		whole := &record.Record{Position: record.Position{Seq: e.Seq}, Subject: e.Subject, Stored: e.Stamp, Data: e.Data}
		visit(d.say(Event{Kind: Refused, Record: whole, Reason: record.Invalid, Detail: err.Error()}))
		return nil
	}
	if givesTime {
		visit(d.say(Event{Kind: ClockLimited, Limits: label.ClockLimits}))
	}
	for _, table := range label.Cleared {
		visit(d.say(Event{Kind: Cleared, Table: table}))
	}
	for i := range runs {
		run := &runs[i]
		if givesTime && !run.Ahead {
			visit(d.say(Event{Kind: TimePassed, Time: run.Stored}))
		}
		event := d.sayItem(&run.Item, kind)
		for visit(event); run.next(); visit(event) {
			if kind == Retry { // else the event points at the run, which has moved on
				event = d.sayItem(&run.Item, kind)
			}
		}
	}
	if givesTime {
		d.progress(label, visit)
	}
	return nil
}

func (d *Decoder) sayItem(item *Item, kind Kind) *Event {
	if item.Fault != "" {
		return d.say(Event{Kind: Refused, Record: &item.Record, Reason: item.reason(), Detail: item.Fault})
	}
	if row := item.row(kind); row != nil {
		return d.say(Event{Kind: RowAgain, Row: row})
	}
	return d.say(Event{Kind: Arrived, Record: &item.Record, Again: kind == Retry})
}

func (d *Decoder) progress(label Label, visit func(*Event)) {
	visit(d.say(Event{Kind: TimePassed, Time: label.Time}))
	if label.Filtered != nil {
		visit(d.say(Event{Kind: Filtered, Counts: label.Filtered}))
	}
	if label.End {
		visit(d.say(Event{Kind: Ended}))
	}
	if label.Cursors != nil {
		visit(d.say(Event{Kind: Progressed, Cursors: label.Cursors}))
	}
}

func (d *Decoder) stamp(e *Entry, visit func(*Event)) {
	if !d.Driven {
		visit(d.say(Event{Kind: TimePassed, Time: e.Stamp}))
	}
}

// say stores event in the decoder and returns a pointer to it, so that no event is allocated.
func (d *Decoder) say(event Event) *Event {
	d.event = event
	return &d.event
}

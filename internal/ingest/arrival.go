package ingest

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/ingest/decode"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// storedField is the field that says when a record's message was stored.
const storedField = "$time"

// TakeArrivals makes a trial run order records by their arrival, if the first record of every
// source's file has a $time. Next and Sort then order by $time, and each record of a source gets
// its $time as its Stored time. Call TakeArrivals after AddRows, and before Next and Sort.
func (m *Merger) TakeArrivals() error {
	join := m.config.Spec
	ownTime := func(s spec.Source) bool { return s.Time != storedField }
	readsRows := func(s spec.Source) bool { return s.From.Join != "" }
	// In a live chain of joins, the clock waits for rows that arrive long after their own time. A
	// run from files cannot imitate that, so it does not order by arrival.
	if !slices.ContainsFunc(join.Sources, ownTime) || join.Timed() && slices.ContainsFunc(join.Sources, readsRows) {
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(m.files), func(f *file) bool { return f.isTable() || !f.hasHead })
	if lacks := slices.IndexFunc(files, func(f *file) bool { return !f.hasArrival() }); lacks >= 0 {
		if unused := slices.IndexFunc(files, func(f *file) bool { return f.head.Stored.IsZero() && f.hasArrival() }); unused >= 0 {
			m.report.warn("the $time in %s is not taken for the records' arrival, since the first record of %s has none", files[unused].name, files[lacks].name)
		}
		return nil
	}
	m.config.byArrival = len(files) > 0
	for _, f := range files {
		err := f.takeArrival()
		if err == nil {
			f.time = f.head.Stored.UnixNano()
			continue
		}
		f.report.skip(err)
		if err := f.advance(); err != nil {
			return err
		}
	}
	return nil
}

// ByArrival reports whether [Merger.TakeArrivals] found a $time in all files.
func (m *Merger) ByArrival() bool { return m.config.byArrival }

func (f *file) byArrival() bool { return f.config.byArrival && !f.isTable() }

// arrivalField finds $time in a file's records, for a join that does not itself read $time. If the
// join does read $time, the [envelope] has already moved the value out of the body.
type arrivalField struct {
	scanner jsonscan.Scanner
	place   *jsonscan.Place
	inBody  bool // the join reads a field of that name in the body
	body    []byte
	// ofEvent is the $time of the Debezium event that was split last, or empty.
	ofEvent []byte
}

// keepEventArrival is for a head that each is about to split. An event's $time stands
// beside its row, and so is in none of the parts.
func (f *file) keepEventArrival() {
	if f.settings().Format == spec.FormatDebezium {
		_, value := f.findArrival()
		f.arrival.ofEvent = append(f.arrival.ofEvent[:0], value...)
	}
}

// findArrival returns the file's current record on one line, and the value of the record's $time,
// which may be nil.
func (f *file) findArrival() (data, value []byte) {
	if f.arrival == nil {
		used, _ := f.reader.Fields(f.source)
		f.arrival = &arrivalField{inBody: slices.Contains(used, storedField)}
		f.arrival.place = f.arrival.scanner.Watch([]string{storedField})[0]
	}
	data, err := f.arrival.scanner.Scan(f.head.Data)
	if err != nil {
		return nil, nil
	}
	return data, f.arrival.place.Value
}

func (f *file) hasArrival() bool {
	_, value := f.findArrival()
	if len(f.arrival.ofEvent) > 0 {
		value = f.arrival.ofEvent
	}
	return !f.head.Stored.IsZero() || value != nil && value[0] != 'n'
}

// takeArrival sets the Stored time of the file's current record from its $time, or fails with a
// [*decode.LineError].
func (f *file) takeArrival() (err error) {
	if !f.head.Stored.IsZero() {
		return nil
	}
	data, value := f.findArrival()
	switch {
	case data == nil: // a tombstone, or too deep to be a record, so it makes no difference when it comes
		return nil
	case len(f.arrival.ofEvent) > 0:
		err = supply(&f.head, record.MessageField{Name: storedField}, f.arrival.ofEvent)
	case value != nil:
		err = supply(&f.head, record.MessageField{Name: storedField}, value)
	}
	if err == nil && f.head.Stored.IsZero() {
		err = fmt.Errorf("this record has no %s, though the first one has: give every record the time at which it arrived, or none", storedField)
	}
	if err != nil {
		return &decode.LineError{File: f.name, Line: f.line, Err: err}
	}
	if f.found = nil; value != nil && !f.arrival.inBody {
		f.arrival.body = jsonscan.AppendWithout(f.arrival.body[:0], data, [][]byte{value})
		f.head.Data = f.arrival.body
	}
	return nil
}

package ingest

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// examine finds the time of the head, which is the file's current record, and warns if the join
// would make that record a dead letter.
func (f *file) examine() {
	switch f.time = undated; {
	case f.found != nil:
		f.note(f.found)
	case f.config.Trial || f.readsOneWay():
		f.note(f.look())
	default:
		f.arrive()
		for _, other := range f.sharers {
			f.noteParts(spec.Input(f.config.Spec, other).Name)
		}
		f.noteParts(f.Source)
	}
	if f.byArrival() && !f.head.Stored.IsZero() {
		f.time = f.head.Stored.UnixNano()
	}
}

// look reads the head as the join will.
func (f *file) look() *record.Reading {
	f.arrive()
	f.found = f.reader.Read(&f.head)
	return f.found
}

// arrive sets the arrival time for reading the head, since a file's record has no stored time yet.
func (f *file) arrive() {
	if !f.regular { // a pipe may stay open for days
		f.reader.Now = time.Now()
	}
	if source := f.settings(); !f.config.Trial && spec.Computes(source, source.Time) { // the time may be computed from $time
		f.head.Stored = f.reader.Now
	}
}

// noteParts reads the head as the router will for the named input: it splits the head into parts,
// and notes each part.
func (f *file) noteParts(input string) {
	f.head.Source = input
	for part := range f.reader.Each(&f.head) {
		f.note(f.reader.Read(part))
	}
}

// note takes in one reading of the head. The head's time is the earliest time among all its
// readings.
func (f *file) note(found *record.Reading) {
	if found.Filtered {
		return
	}
	dated := !found.Time.IsZero() && (f.config.Trial || !found.Time.After(f.reader.Now.Add(eventtime.MaxAhead)))
	if dated && (f.time == undated || found.Time.UnixNano() < f.time) {
		f.time = found.Time.UnixNano()
	}
	if found.Reason != "" {
		f.report.doom(f.name, f.line, found.Detail)
	}
}

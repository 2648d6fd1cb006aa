package ingest

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/ingest/decode"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// undated stands in for the time of a record that is filtered, or that becomes a dead letter,
// wherever it comes in the order. Such a record sorts first, so that it does not hold up the rest
// of its file.
const undated = math.MinInt64

// A file is an input file that is being read, one record ahead. That next record is the file's
// head.
type file struct {
	File
	place  int // among the arguments
	config *Config
	report *report

	name    string
	source  int      // its input's number
	sharers []int    // the other inputs that read the same subject
	opened  *os.File // nil for standard input
	rows    *Rows    // set in place of opened, if the records are another join's rows
	regular bool     // it has a size, and can be read again
	unread  int64    // the bytes left to read, if regular

	// read puts the next record of the file in head.
	read    func() error
	options decode.Options // that it is read with
	untyped bool           // its values are cells, so text unless types says otherwise
	plain   bool           // the join reads each object once, with no splitting and no message fields
	reader  *record.Reader
	sorted  bool   // its records come from the sorter
	subject string // the usual subject of its records, which the sorter does not store

	arrival *arrivalField // nil until it is needed

	serial uint32          // counts the records that are split
	parts  []record.Record // parts that the setting each has made, and that are still to come
	empty  uint64          // counts the records that the setting each split into no parts

	hasHead bool
	head    record.Record
	found   *record.Reading // the reading of head; nil if head has several readings or comes from the sorter
	line    int
	time    int64 // of head, in Unix nanoseconds
}

func (f *file) open() (err error) {
	if f.Path == Stdin {
		f.name = "stdin"
		return f.start(f.config.Stdin)
	}
	f.name = f.Path
	if f.opened, err = os.Open(f.Path); err != nil {
		return err
	}
	if info, err := f.opened.Stat(); err == nil && info.Mode().IsRegular() {
		f.regular, f.unread = true, info.Size()
	}
	return f.start(f.opened)
}

// fromStart returns all of a regular file, however much of it has been read.
func (f *file) fromStart() io.Reader {
	if f.rows != nil {
		return io.NewSectionReader(f.rows.file, 0, math.MaxInt64)
	}
	return io.NewSectionReader(f.opened, 0, math.MaxInt64)
}

func (f *file) isTable() bool { return spec.KindOf(f.config.Spec, f.source).IsTable() }

func (f *file) settings() *spec.Source { return spec.Input(f.config.Spec, f.source) }

// readsOneWay reports whether each record of the file is one record of one input.
func (f *file) readsOneWay() bool { return len(f.sharers) == 0 && f.settings().Each == spec.Each{} }

// start reads the first record.
func (f *file) start(content io.Reader) (err error) {
	join := f.config.Spec
	if f.source = spec.InputIndex(join, f.Source); !f.config.Trial {
		f.sharers = spec.SameSubject(join, f.source)
	}
	if f.reader, err = record.NewReader(join); err != nil {
		return err
	}
	f.reader.Now = time.Now()
	if content = io.TeeReader(content, f); f.rows != nil {
		f.read = f.rows.reader(content, f)
		return f.advance()
	}
	envelope, err := newEnvelope(f)
	if err != nil {
		return err
	}
	f.plain = f.readsOneWay() && len(envelope.fields) == 0
	f.options = f.decoding(envelope)
	input, err := decode.NewReader(f.name, content, f.options)
	if err != nil {
		return err
	}
	f.untyped, f.read = input.IsTable(), func() error {
		rec, err := input.Next()
		if err != nil {
			return err
		}
		if f.line = rec.Line; rec.Vouched {
			return nil
		}
		if string(rec.Data) == decode.Tombstone {
			f.found, f.head = nil, envelope.tombstone()
			return nil
		}
		if f.found, err = nil, envelope.fill(&f.head, rec.Data); err != nil {
			return &decode.LineError{File: f.name, Line: f.line, Err: err}
		}
		return nil
	}
	if err := f.advance(); err != nil || !f.hasHead || len(f.head.Data) == 0 {
		return err
	}
	return envelope.checkFirst(f.name, f.report)
}

func (f *file) decoding(e *envelope) decode.Options {
	source, types := f.settings(), map[string]string{}
	used, needed := f.reader.Fields(f.source)
	keys := f.reader.KeyFields(f.source)
	for _, other := range f.sharers {
		keys = append(keys, f.reader.KeyFields(other)...)
		theirs, _ := f.reader.Fields(other)
		used, needed = append(used, slices.DeleteFunc(theirs, func(name string) bool { return slices.Contains(used, name) })...), nil
		maps.Copy(types, spec.Input(f.config.Spec, other).Types)
	}
	maps.Copy(types, source.Types)
	var vouch func([]byte) bool
	if f.plain {
		vouch = func(line []byte) bool {
			f.head = e.blank
			f.head.Data = line
			return f.look().Data != nil
		}
	}
	return decode.Options{
		Input: f.title(), Fields: slices.Concat(used, e.names(), slices.Sorted(maps.Keys(types))), Required: needed, Keys: keys,
		Tombstones: f.isTable() || source.Format == spec.FormatDebezium,
		Columns:    source.Columns, Backslash: source.Escape == spec.EscapeBackslash,
		Types: types, Nulls: source.Nulls, Decimal: source.Decimal, Encoding: source.Encoding, Vouch: vouch,
	}
}

// title names the file's input for a message, as in "source orders".
func (f *file) title() string {
	if f.isTable() {
		return "table " + f.Source
	}
	return "source " + f.Source
}

// Write counts the bytes that have been read.
func (f *file) Write(read []byte) (int, error) {
	f.unread -= int64(len(read))
	return f.report.progress.Write(read)
}

// advance reads up to the next record, and reports the bad lines on the way.
func (f *file) advance() error {
	for {
		f.found = nil
		err := f.next()
		if err == nil && f.byArrival() {
			err = f.takeArrival()
		}
		if err == nil {
			f.hasHead = true
			f.examine()
			return nil
		}
		if _, oneLine := errors.AsType[*decode.LineError](err); oneLine {
			f.report.skip(err)
		} else if f.hasHead = false; errors.Is(err, io.EOF) {
			return nil
		} else {
			return err
		}
	}
}

// next makes the next record the head. A trial run has no router, so the setting each is applied
// here, early enough for the parts to be sorted by their own times.
func (f *file) next() error {
	if !f.config.Trial || f.settings().Each == (spec.Each{}) {
		return f.read()
	}
	for len(f.parts) == 0 {
		if err := f.read(); err != nil {
			return err
		}
		f.serial++
		f.keepEventArrival()
		f.head.Position = record.Position{Seq: uint64(f.place), Index: f.serial}
		for part := range f.reader.Each(&f.head) {
			f.parts = append(f.parts, *part)
			f.parts[len(f.parts)-1].Data = bytes.Clone(part.Data)
		}
		if len(f.parts) == 0 {
			f.empty++
		}
	}
	f.head, f.parts = f.parts[0], f.parts[1:]
	return nil
}

package ingest

import (
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/ingest/decode"
)

// undated is the time of a record that becomes a dead letter wherever it stands,
// and so must not hold up the rest of its file.
const undated = math.MinInt64

// A file is read one record ahead.
type file struct {
	File
	place  int // among the arguments
	config *Config
	report *report

	name     string
	source   int
	opened   *os.File // nil for standard input
	regular  bool     // it has a size, and can be read again
	unread   int64    // bytes, if regular
	input    *decode.Reader
	reader   *record.Reader
	envelope *envelope
	examined bool // its first record has been
	doubted  bool // a time in it has been warned of
	sorted   bool // its records come from the sorter

	hasHead bool
	entry                 // the next record as it was read,
	head    record.Record // and as it is returned
}

// An entry is a record with its place in time and in its file.
type entry struct {
	time int64 // in Unix nanoseconds
	line int
	data []byte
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

// start reads the first record.
func (f *file) start(content io.Reader) (err error) {
	join := f.config.Spec
	f.source = join.SourceIndex(f.Source)
	source := join.Sources[f.source]
	if f.reader, err = record.NewReader(join); err != nil {
		return err
	}
	f.reader.Now = time.Now()
	used, needed := f.reader.Fields(f.source)
	if f.envelope, err = newEnvelope(f.config, f.source, f.reader); err != nil {
		return err
	}
	f.input, err = decode.NewReader(f.name, io.TeeReader(content, f), decode.Options{
		Fields: slices.Concat(used, f.envelope.names(), slices.Sorted(maps.Keys(source.Types))), Required: needed,
		Columns: source.Columns, Backslash: source.Escape == spec.EscapeBackslash,
		Types: source.Types, Nulls: source.Nulls, Decimal: source.Decimal, Encoding: source.Encoding,
		OnWindows1252: func() {
			f.report.warn("%s is not UTF-8, so it is read as Windows-1252: for another code page, set `encoding` on source %s", f.name, source.Name)
		},
	})
	if err != nil {
		return err
	}
	if err := f.advance(); err != nil || !f.hasHead {
		return err
	}
	return f.envelope.checkFirst(f.name, f.report)
}

// Write counts the bytes that have been read.
func (f *file) Write(read []byte) (int, error) {
	f.unread -= int64(len(read))
	f.report.progress.add(len(read))
	return len(read), nil
}

// advance reads up to the next record, and reports the bad lines on the way.
func (f *file) advance() error {
	for {
		rec, err := f.input.Next()
		if err == nil {
			err = f.load(entry{line: rec.Line, data: rec.Data})
		}
		if err == nil {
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

// load makes an entry the head.
func (f *file) load(e entry) error {
	if err := f.envelope.fill(&f.head, e.data); err != nil {
		return &decode.LineError{File: f.name, Line: e.line, Err: err}
	}
	f.entry, f.hasHead = e, true
	return nil
}

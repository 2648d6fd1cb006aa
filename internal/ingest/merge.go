package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ingest/decode"
	"github.com/jetjoin/jetjoin/internal/term"
)

// How many lines are named before the rest are only counted.
const mostBadLines, mostDoomed = 100, 3

// Config says what to read.
type Config struct {
	Spec  *spec.Spec
	Files []File
	Stdin io.Reader
	// Messages gets the lines that cannot be read and, on a terminal, a progress bar.
	Messages   io.Writer
	NoProgress bool
}

// Merger reads files merged by their records' times or, without those, one
// record from each source in turn.
type Merger struct {
	config   Config
	reader   *record.Reader
	files    []*file
	taken    *file   // whose head was last returned
	turns    []int64 // records taken, by source
	progress *progress

	badLines, doomed int
}

type file struct {
	name   string
	source int
	closer io.Closer
	input  *decode.Reader

	ended bool
	head  record.Record
	line  int
	time  time.Time // of head

	doubted bool // a time in it has been warned of
}

// Open opens every file and reads its first record, so that most mistakes show
// before anything is sent.
func Open(ctx context.Context, config Config) (_ *Merger, err error) {
	m := &Merger{config: config, turns: make([]int64, len(config.Spec.Sources))}
	if m.reader, err = record.NewReader(config.Spec); err != nil {
		return nil, err
	}
	if !config.NoProgress {
		m.progress = newProgress(config.Messages, config.Files)
	}
	opened := make(chan error, 1)
	go func() { opened <- m.openAll() }() // a read from a pipe cannot be interrupted
	select {
	case err := <-opened:
		return m, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *Merger) openAll() error {
	for _, given := range m.config.Files {
		if err := m.open(given); err != nil {
			m.Close()
			return err
		}
	}
	return nil
}

func (m *Merger) open(given File) (err error) {
	join := m.config.Spec
	f := &file{name: given.Path, source: join.SourceIndex(given.Source)}
	m.files = append(m.files, f)
	content := m.config.Stdin
	if given.Path == Stdin {
		f.name = "stdin"
	} else {
		opened, err := os.Open(given.Path)
		if err != nil {
			return err
		}
		f.closer, content = opened, opened
	}

	source := join.Sources[f.source]
	f.head = record.Record{Source: source.Name, Subject: names.In(join.Name, 0, source.Name)}
	if join.Routed() {
		f.head.Subject = shardlog.PublishSubject(source)
	}
	used, needed := m.reader.Fields(f.source)
	f.input, err = decode.NewReader(f.name, m.progress.watch(content), decode.Options{
		Fields: append(used, slices.Sorted(maps.Keys(source.Types))...), Required: needed,
		Types: source.Types, Nulls: source.Nulls, Decimal: source.Decimal, Encoding: source.Encoding,
		OnWindows1252: func() {
			m.say(fmt.Sprintf("warning: %s is not UTF-8, so it is read as Windows-1252: for another code page, set `encoding` on source %s", f.name, source.Name))
		},
	})
	if err != nil {
		return err
	}
	return m.advance(f)
}

// Next returns the next record, which is valid until the next call, or io.EOF.
func (m *Merger) Next() (*record.Record, error) {
	// Reading ahead only now lets a record from a pipe go out before the next comes.
	if m.taken != nil {
		if err := m.advance(m.taken); err != nil {
			return nil, err
		}
	}
	m.taken = nil
	for _, f := range m.files {
		if !f.ended && (m.taken == nil || m.precedes(f, m.taken)) {
			m.taken = f
		}
	}
	if m.taken == nil {
		m.progress.finish()
		return nil, io.EOF
	}
	m.turns[m.taken.source]++
	return &m.taken.head, nil
}

func (m *Merger) precedes(f, g *file) bool {
	if m.config.Spec.Timed() {
		return f.time.Before(g.time)
	}
	return m.turns[f.source] < m.turns[g.source]
}

func (m *Merger) advance(f *file) error {
	rec, err := f.input.Next()
	for err != nil {
		if errors.Is(err, io.EOF) {
			f.ended = true
			return nil
		}
		if _, oneLine := errors.AsType[*decode.LineError](err); !oneLine {
			return err
		}
		m.skip(err)
		rec, err = f.input.Next()
	}
	f.head.Data, f.line = rec.Data, rec.Line

	found := m.reader.Read(&f.head)
	if found.Doubt != nil && !f.doubted {
		f.doubted = true
		m.say(fmt.Sprintf("warning: %s:%d: %s", f.name, f.line, found.Doubt.Advice(f.head.Source)))
	}
	// A record whose time will be refused must not hold up the rest of its file.
	if f.time = found.Time; !f.time.IsZero() && time.Until(f.time) > eventtime.MaxAhead {
		f.time = time.Time{}
	}
	if found.Reason != "" {
		if m.doomed++; m.doomed <= mostDoomed {
			m.say(fmt.Sprintf("warning: %s:%d becomes a dead letter: %s", f.name, f.line, found.Detail))
		}
	}
	return nil
}

// SkipTooLarge reports that the record last returned has more than limit bytes.
func (m *Merger) SkipTooLarge(limit int) {
	m.skip(&decode.LineError{File: m.taken.name, Line: m.taken.line, Err: fmt.Errorf(
		"the record has %d bytes, and at most %d fit in a message under the server's max_payload", len(m.taken.head.Data), limit)})
}

func (m *Merger) skip(err error) {
	if m.badLines++; m.badLines <= mostBadLines {
		m.say(err.Error())
	}
}

func (m *Merger) say(line string) {
	m.progress.clear()
	fmt.Fprintln(m.config.Messages, term.Text(line))
}

// Unseen returns the row's fields that no record had.
func (m *Merger) Unseen() []string { return m.reader.Unseen() }

// Err says how many lines could not be read, if any.
func (m *Merger) Err() error {
	switch {
	case m.badLines == 1:
		return errors.New("1 line could not be read")
	case m.badLines > mostBadLines:
		return fmt.Errorf("%d lines could not be read; the first %d are named above", m.badLines, mostBadLines)
	case m.badLines > 1:
		return fmt.Errorf("%d lines could not be read", m.badLines)
	}
	return nil
}

// Close closes the files and takes the progress bar away.
func (m *Merger) Close() {
	m.progress.finish()
	for _, f := range m.files {
		if f.closer != nil {
			f.closer.Close()
		}
	}
}

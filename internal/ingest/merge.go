package ingest

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ingest/decode"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Config says what to read.
type Config struct {
	Spec  *spec.Spec
	Files []File
	Stdin io.Reader
	// Trial says that the records are for a trial run: they stand in for messages, and are not
	// published. They may then have any date, and may have fields that supply $time, $header,
	// $subject and $key. The Merger splits them by the setting each.
	Trial bool
	// SpillDir is where temporary files go. By default it is the system's temporary directory.
	SpillDir string
	// Messages gets the lines that cannot be read and, on a terminal, a progress bar.
	Messages io.Writer
	// NoProgress leaves the bar out once records are being returned.
	NoProgress bool

	byArrival bool // see [Merger.TakeArrivals]
}

// Merger reads several files as one series of records. It first reads the tables' files, one after
// another. It then merges the sources' files by their records' times or, if there are no times,
// takes one record from each source in turn.
type Merger struct {
	config Config
	report *report
	files  []*file
	sorter *sorter // has the records of the files that were out of order
	taken  *file   // whose head was last returned
	turns  []int64 // records taken, by source
}

// Open opens every file and reads its first record, so that most mistakes show
// before anything is sent.
func Open(ctx context.Context, config Config) (*Merger, error) {
	m := &Merger{config: config, report: newReport(config.Messages), turns: make([]int64, len(spec.Inputs(config.Spec)))}
	if err := await(ctx, m.openAll); err != nil {
		return nil, err
	}
	if !config.Trial {
		if err := m.check(ctx); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}

// await runs do, and returns when do returns or ctx ends. If ctx ends first, do is left running,
// because a read from a pipe cannot be interrupted.
func await(ctx context.Context, do func() error) error {
	done := make(chan error, 1)
	go func() { done <- do() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *Merger) openAll() error {
	for _, given := range m.config.Files {
		if err := m.add(given).open(); err != nil {
			m.Close()
			return err
		}
	}
	return nil
}

func (m *Merger) add(given File) *file {
	f := &file{File: given, place: len(m.files), config: &m.config, report: m.report}
	m.files = append(m.files, f)
	return f
}

// Next returns the next record, which is valid until the next call, or io.EOF.
func (m *Merger) Next() (*record.Record, error) {
	var err error
	// The file of the previous record is advanced only now, so that a record from a pipe is
	// returned without waiting for the record after it.
	switch {
	case m.taken == nil && !m.config.NoProgress:
		m.report.progress.start("reading", unread(m.files, m.sorter))
	case m.taken == nil:
	case m.taken.sorted:
		m.taken.hasHead = false
		err = m.advanceSorted()
	default:
		err = m.taken.advance()
	}
	if err != nil {
		return nil, err
	}
	m.taken = nil
	for _, f := range m.files {
		if f.hasHead && (m.taken == nil || m.precedes(f, m.taken)) {
			m.taken = f
		}
	}
	if m.taken == nil {
		m.report.progress.finish()
		return nil, io.EOF
	}
	m.turns[m.taken.source]++
	return &m.taken.head, nil
}

func (m *Merger) precedes(f, g *file) bool {
	switch {
	case f.isTable() || g.isTable():
		return !g.isTable()
	case m.config.Spec.Timed() || m.config.byArrival:
		return f.time < g.time
	}
	return m.turns[f.source] < m.turns[g.source]
}

// SkipTooLarge tells the user that the record last returned is skipped, because it has more than
// limit bytes.
func (m *Merger) SkipTooLarge(limit int) {
	m.report.skip(&decode.LineError{File: m.taken.name, Line: m.taken.line, Err: fmt.Errorf(
		"the record has %d bytes, and at most %d fit in a message under the server's max_payload", len(m.taken.head.Data), limit)})
}

// Empty counts, by source, the records that the setting each split into no parts in a trial run.
func (m *Merger) Empty() shardlog.Counts {
	counts := shardlog.Counts{}
	for _, f := range m.files {
		counts[f.Source] += f.empty
	}
	return counts
}

// HasFile reports whether a source or a table was given a file, even an empty one.
func (m *Merger) HasFile(input string) bool {
	return slices.ContainsFunc(m.files, func(f *file) bool { return f.Source == input })
}

// HasCells reports whether any file is CSV or TSV. Cells are text by default, whereas the same
// values may be numbers or booleans in a live run.
func (m *Merger) HasCells() bool {
	return slices.ContainsFunc(m.files, func(f *file) bool { return f.untyped })
}

// Err says how many lines could not be read, if any.
func (m *Merger) Err() error { return m.report.err() }

// Close closes the input files, frees the sorter's temporary file and removes the progress bar.
func (m *Merger) Close() {
	m.report.progress.finish()
	if m.sorter != nil {
		m.sorter.close()
	}
	for _, f := range m.files {
		if f.opened != nil {
			f.opened.Close()
		}
	}
}

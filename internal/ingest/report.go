package ingest

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/jetjoin/jetjoin/internal/term"
)

// How many lines are named before the rest are only counted.
const mostBadLines, mostDoomed = 100, 3

// A report tells the user about the files. It is safe for concurrent use.
type report struct {
	progress         *progress
	say              func(line string)
	badLines, doomed atomic.Int64
}

func newReport(messages io.Writer) *report {
	p := &progress{to: messages}
	return &report{progress: p, say: func(line string) { p.println(term.Text(line)) }}
}

// muted returns a report that shows only progress, for a file that is read twice.
func (r *report) muted() *report { return &report{progress: r.progress, say: func(string) {}} }

func (r *report) warn(format string, args ...any) { r.say("warning: " + fmt.Sprintf(format, args...)) }

// skip reports a line that is left out.
func (r *report) skip(err error) {
	if r.badLines.Add(1) <= mostBadLines {
		r.say(err.Error())
	}
}

// doom reports a record that the join cannot use.
func (r *report) doom(file string, line int, detail string) {
	if r.doomed.Add(1) <= mostDoomed {
		r.warn("%s:%d becomes a dead letter: %s", file, line, detail)
	}
}

func (r *report) err() error {
	switch n := r.badLines.Load(); {
	case n == 1:
		return errors.New("1 line could not be read")
	case n > mostBadLines:
		return fmt.Errorf("%d lines could not be read; the first %d are named above", n, mostBadLines)
	case n > 1:
		return fmt.Errorf("%d lines could not be read", n)
	}
	return nil
}

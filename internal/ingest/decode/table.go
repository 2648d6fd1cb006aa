package decode

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

var errTotals = errors.New("the last row holds totals, not a record: delete it")

// A table reads the rows of CSV or TSV.
type table struct {
	in       *window
	splitter *splitter
	opts     *Options
	encoder  encoder
	// heading is the header as written. It comes again where files were concatenated.
	heading []byte
	// commented tables may have comments between their rows.
	commented bool
	// overlong is set while the window starts with a row that was refused for its length.
	overlong bool
}

func newTable(in *window, head header, opts *Options) (format, error) {
	in.advance(head.offset)
	t := &table{in: in, opts: opts, splitter: newSplitter(head.separator, *opts), heading: head.heading, commented: head.commented}
	if head.origin == fromRow {
		t.heading = slices.Clone(in.data[:head.size])
	}
	if err := opts.checkText(t.heading); err != nil {
		return nil, err
	}
	var err error
	if t.encoder, err = newEncoder(head, opts); err != nil {
		return nil, err
	}
	in.advance(head.size)
	t.lookAhead()
	return t, nil
}

// lookAhead shows the encoder the rows that have already arrived, so that a
// 1,234 in the first row is settled by a 12,5 further down.
func (t *table) lookAhead() {
	for data := t.in.data; len(data) > 0; {
		n, err := t.splitter.split(data, t.in.atEOF())
		if err != nil {
			return
		}
		t.encoder.observe(t.splitter.cells)
		data = data[min(n+1, len(data)):]
	}
}

func (t *table) next() (Record, error) {
	if t.overlong {
		if err := t.skipOverlong(); err != nil {
			return Record{}, err
		}
	}
	for {
		_, start := t.in.peek(0, lineEnds)
		t.in.advance(start)
		if len(t.in.data) == 0 && !t.in.more() {
			return Record{}, t.in.err
		}
		if skipped, err := t.skipComment(); err != nil {
			return Record{}, err
		} else if skipped {
			continue
		}
		line := t.in.line
		data, err := t.record()
		switch {
		case err == nil && data == nil:
			continue
		case err == nil:
			return Record{Line: line, Data: data}, nil
		case errors.Is(err, errIncomplete):
			return Record{}, t.in.err
		case t.in.line > line:
			err = fmt.Errorf("%w (the row runs to line %d)", err, t.in.line)
		}
		return Record{}, &LineError{Line: line, Err: err}
	}
}

// record consumes a row and returns it as JSON, or nil if it holds no record.
func (t *table) record() ([]byte, error) {
	raw, err := t.row()
	if err != nil {
		return nil, err
	}
	cells := t.splitter.cells
	if filled(cells) == 0 || len(cells) > 1 && bytes.Equal(bytes.TrimPrefix(raw, []byte(bom)), t.heading) {
		return nil, nil
	}
	if err := t.opts.checkText(raw); err != nil {
		return nil, err
	}
	totals := isTotalsLabel(t.splitter.cells[0].text)
	data, err := t.encoder.encode(t.splitter.cells)
	if err != nil && !t.encoder.fits(t.splitter.cells) {
		err = t.advise(err, raw)
	}
	if totals && t.atLastRow() {
		return nil, errTotals
	}
	return data, err
}

// isTotalsLabel reports whether text is a word with which spreadsheets start a row of sums.
func isTotalsLabel(text []byte) bool {
	switch string(bytes.TrimSuffix(text, []byte(":"))) {
	case "Total", "TOTAL", "Totals", "Grand Total", "Grand total", "Summe", "Gesamtergebnis", "Totale", "Totaal":
		return true
	}
	return false
}

// atLastRow reports whether only empty rows are left. On a pipe it has to wait
// to know.
func (t *table) atLastRow() bool {
	_, i := t.in.peek(0, setOf(" \t\r\n"+string(t.splitter.separator)))
	return i == len(t.in.data) && t.in.atEOF()
}

// row consumes a row and leaves its cells in the splitter. It returns
// errIncomplete only if the stream failed within the row.
func (t *table) row() ([]byte, error) {
	n, err := t.splitter.split(t.in.data, t.in.atEOF())
	for more := true; more && err != nil && errors.Is(err, errIncomplete); {
		more = t.in.moreLines()
		n, err = t.splitter.split(t.in.data, t.in.atEOF())
	}
	switch {
	case err == nil && n <= MaxRecord:
		raw := t.in.data[:n]
		t.in.advance(n)
		return raw, nil
	case errors.Is(err, errIncomplete) && t.in.failed():
		return nil, err
	case err == nil, errors.Is(err, errIncomplete):
		t.overlong = true
		return nil, errTooLong
	}
	err = t.advise(err, firstLine(t.in.data))
	// A stray quote must lose only its own line, and not the lines that it seemed to enclose.
	t.in.skipLine(func([]byte) {})
	return nil, err
}

func (t *table) advise(err error, row []byte) error {
	return fmt.Errorf("%w%s", err, escapeAdvice(row, t.splitter.quoting == backslashed))
}

// skipOverlong moves past a row that is too long to split. It fails if the row's line leaves a
// quote open, because the next lines might then be the inside of a cell.
func (t *table) skipOverlong() error {
	t.overlong = false
	counter := quoteCounter{quoting: t.splitter.quoting}
	t.in.skipLine(counter.add)
	if counter.quotes%2 != 0 {
		return fmt.Errorf("the rest of the file is not read: line %d opens a quote that is not closed within %d MiB",
			t.in.line, MaxRecord>>20)
	}
	return nil
}

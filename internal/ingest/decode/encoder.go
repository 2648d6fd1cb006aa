package decode

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/ingest/decode/numbers"
)

// An encoder writes a table's rows as JSON objects.
type encoder struct {
	columns []column
	// least is the fewest cells a row may have: up to the last named column.
	least   int
	origin  origin
	opts    *Options
	numbers numbers.Reader
	buf     []byte
}

func newEncoder(head header, opts *Options) (encoder, error) {
	columns, err := newColumns(head, *opts)
	if err != nil {
		return encoder{}, err
	}
	least := len(columns)
	for columns[least-1].unnamed {
		least--
	}
	reader, err := numbers.NewReader(opts.Decimal, head.separator)
	if err != nil {
		return encoder{}, fmt.Errorf("`decimal` is %s: %w", quote(opts.Decimal), err)
	}
	return encoder{columns: columns, least: least, origin: head.origin, opts: opts, numbers: reader}, nil
}

// fits reports whether a row lines up with the header. One that does not may
// be cut short or have a separator in a cell, and its values cannot be trusted.
func (e *encoder) fits(cells []cell) bool {
	return len(cells) >= e.least && filled(cells[min(len(cells), len(e.columns)):]) == 0
}

// observe learns the decimal mark from a row that is yet to be encoded.
func (e *encoder) observe(cells []cell) {
	if !e.fits(cells) {
		return
	}
	for i, c := range cells[:e.least] {
		if e.columns[i].kind == numberType && !e.isNull(c.text) {
			e.numbers.Observe(bytes.TrimSpace(c.text))
		}
	}
}

// encode returns a row's object, valid until the next call.
func (e *encoder) encode(cells []cell) ([]byte, error) {
	if !e.fits(cells) {
		return nil, e.misfit(cells)
	}
	buf := e.buf[:0]
	buf = append(buf, '{')
	for i, c := range cells[:min(len(cells), len(e.columns))] {
		col := &e.columns[i]
		if col.unnamed && len(c.text) == 0 {
			continue
		}
		var err error
		if buf, err = e.appendValue(append(buf, col.prefix...), c, col); err != nil {
			return nil, fmt.Errorf("column %s: %w", quote(col.name), err)
		}
		buf = append(buf, ',')
	}
	buf[len(buf)-1] = '}'
	e.buf = buf
	return buf, nil
}

func (e *encoder) appendValue(dst []byte, c cell, col *column) ([]byte, error) {
	if col.kind != stringType {
		c.text = bytes.TrimSpace(c.text)
	}
	switch {
	case e.isNull(c.text):
		return append(dst, "null"...), nil
	case col.kind == numberType:
		dst, err := e.numbers.AppendJSON(dst, c.text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", quote(c.text), err)
		}
		return dst, nil
	case col.kind == boolType:
		return appendBool(dst, c.text)
	case col.untypedKey:
		return appendString(dst, c), e.opts.checkKey(col.name, c.text)
	}
	return appendString(dst, c), nil
}

func (e *encoder) isNull(text []byte) bool {
	return len(text) == 0 || slices.ContainsFunc(e.opts.Nulls, func(null string) bool { return string(text) == null })
}

func (e *encoder) misfit(cells []cell) error {
	if e.origin == fromSetting {
		return fmt.Errorf("the row that starts %s has %d cells but `columns` has %d: list every column, and put quotes around a cell that holds the separator",
			quote(cells[0].text), len(cells), e.least)
	}
	if len(cells) < e.least {
		return fmt.Errorf("the row that starts %s has only %d of the header's %d cells: add the others, even if empty, or delete the line",
			quote(cells[0].text), len(cells), e.least)
	}
	return fmt.Errorf("the row has %d cells but the header has %d: put quotes around a cell that holds the separator",
		len(cells), e.least)
}

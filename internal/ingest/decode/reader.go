// Package decode turns a file, as people save it, into a stream of JSON objects.
//
// It reads JSON Lines, JSON arrays, pretty-printed JSON, CSV and TSV, gzipped
// or not, and tells them apart by content. Memory does not grow with the file,
// and a record that has arrived on a pipe is returned without waiting for more.
package decode

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// MaxRecord is the limit in bytes on a line or record, as read and as returned.
const MaxRecord = 8 << 20

var errTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecord>>20)

// Options say what the join file knows about a source. The column names and types apply only to CSV
// and TSV, which this package calls tables. JSON carries its own names and types.
type Options struct {
	// Input names the source or table in error messages, as in "source orders".
	Input string
	// Fields are the field names that the join file uses, with a nested path written as "a.b". They
	// help to find the header row, and a column that matches a field takes the field's spelling.
	Fields []string
	// Required are the key and time fields. A table that lacks one is refused.
	Required []string
	// Keys are the fields that are compared as keys. Without a type, their cells must not be ambiguous.
	Keys []string
	// Columns are the names of a table that has no header.
	Columns []string
	// Backslash says that a quote inside quotes may be written \".
	Backslash bool
	// Types maps a column to "number", "bool" or "text". Other columns are text.
	Types map[string]string
	// Nulls are the cells that mean null, besides the empty one.
	Nulls []string
	// Decimal is the decimal mark, "." or ",". When empty, the file must show it.
	Decimal string
	// Encoding is the WHATWG name of the encoding of a file that has no byte-order
	// mark. When empty, such a file must be UTF-8.
	Encoding string
	// Tombstones says that a JSON null may stand in place of a record.
	Tombstones bool
	// Vouch, if set, is a check of JSON by a caller that scans each record anyway, and saves the
	// Reader a scan of its own. The Reader may call Vouch with a line. Vouch must return true only
	// if the line is one valid JSON object.
	Vouch func(line []byte) bool
}

// Tombstone is the Data of a record that is a JSON null: see Options.Tombstones.
const Tombstone = "null"

// A Record is one JSON object from the file.
type Record struct {
	// Line is where the record starts, from 1.
	Line int
	// Data is compact, valid UTF-8 and free of line ends.
	Data []byte
	// Vouched says that Data is the line that Options.Vouch last accepted.
	Vouched bool
}

// A LineError reports one line that could not be read. The rest still can be.
type LineError struct {
	File string
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// A format yields the records of one kind of file. It leaves the file's name
// out of its errors.
type format interface {
	next() (Record, error)
}

// A Reader reads the records of one file.
type Reader struct {
	name   string
	format format
	err    error // what ended the file
}

// NewReader reads enough of r to tell its format. The name is for messages,
// and its extension is only a hint.
func NewReader(name string, r io.Reader, opts Options) (*Reader, error) {
	f, err := open(name, r, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Reader{name: name, format: f}, nil
}

func open(name string, r io.Reader, opts Options) (format, error) {
	in, err := unwrap(r, opts)
	if err != nil {
		return nil, err
	}
	head, isTable, err := sniffDeclared(in, opts)
	if err == nil && !isTable {
		head, isTable, err = sniff(name, in, opts)
	}
	if err != nil {
		return nil, err
	}
	if isTable {
		return newTable(in, head, &opts)
	}
	return &jsonText{in: in, opts: &opts}, nil
}

// IsTable reports whether the file is CSV or TSV, whose cells have no types.
func (r *Reader) IsTable() bool {
	_, is := r.format.(*table)
	return is
}

// Next returns the next record, valid until the next call, or io.EOF at the
// end. After a *LineError it may be called again. Any other error ends the file.
func (r *Reader) Next() (Record, error) {
	if r.err != nil {
		return Record{}, r.err
	}
	rec, err := r.format.next()
	if err == nil {
		if len(rec.Data) <= MaxRecord {
			return rec, nil
		}
		err = &LineError{Line: rec.Line, Err: errTooLong}
	}
	switch bad, oneLine := errors.AsType[*LineError](err); {
	case oneLine && errors.As(bad.Err, new(ambiguity)):
		r.err = fmt.Errorf("%s:%d: %w", r.name, bad.Line, bad.Err)
	case oneLine:
		bad.File = r.name
		return Record{}, bad
	case errors.Is(err, io.EOF):
		r.err = err
	default:
		r.err = fmt.Errorf("%s: %w", r.name, err)
	}
	return Record{}, r.err
}

const (
	// maxQuoted is how many characters of a user's text a message shows.
	maxQuoted = 40
	// maxExcerpt is enough bytes to hold more than maxQuoted characters.
	maxExcerpt = maxQuoted*utf8.UTFMax + 1
)

// quote makes a user's text safe and short enough for a message.
func quote[T string | []byte](text T) string {
	start := string(text[:min(len(text), maxExcerpt)])
	if utf8.RuneCountInString(start) > maxQuoted {
		return fmt.Sprintf("%.*q...", maxQuoted, start)
	}
	return fmt.Sprintf("%q", start)
}

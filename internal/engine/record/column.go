package record

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// Column is one field of the row.
type Column struct {
	name   string
	Prefix []byte // the row's text up to the value: {"name": or ,"name":
	Picks  []Pick // the first that has a value gives it
}

// Pick is a field of one source.
type Pick struct {
	field
	Source int
	Span   int // for a field in the body, its place among the source's spans
}

// Columns returns the fields of the join's rows.
func (r *Reader) Columns() []Column { return r.columns }

// RowFields returns the names of the fields of a join's rows, or nil if its settings are wrong.
func RowFields(join *spec.Spec) (names []string) {
	p, bad := compile(join)
	if bad != nil {
		return nil
	}
	for _, c := range p.columns {
		names = append(names, c.name)
	}
	return names
}

// Whole reports whether the field is the whole record.
func (p *Pick) Whole() bool { return p.origin == wholeRecord }

// InBody reports whether the field is inside the record, and so has a span.
func (p *Pick) InBody() bool { return p.origin == fromBody }

// Metadata returns the text of a $header, $subject or $time field, if the record has it.
func (p *Pick) Metadata(rec *Record) ([]byte, bool) { return appendMetadata(nil, &p.field, rec) }

// Scan finds the fields of a record whose key and time are known already, and
// returns it on one line.
func (r *Reader) Scan(source int, data []byte) ([]byte, error) {
	return r.sources[source].scanner.Scan(data)
}

// AppendSpans notes where the selected fields are in the record just read or
// scanned, so that making a row needs no second scan. A span is two uvarints: how
// far before the end of data the value starts, and its length.
func (r *Reader) AppendSpans(dst []byte, source int, data []byte) []byte {
	selected := r.sources[source].selected
	for i := range selected {
		back, value := 0, selected[i].found()
		if value != nil {
			back = len(data) - (cap(data) - cap(value)) // value is a slice of data
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(back)), uint64(len(value)))
	}
	return dst
}

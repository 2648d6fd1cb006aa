package records

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/record"
)

// Contents is the variable-size part of a record.
type Contents struct {
	// Subject is empty if it is the usual subject of the record's input.
	Key, Subject, Header, Data []byte
	// Computed has the fields that the record's source computes: see [record.Reader.AppendComputed].
	Computed []byte
	// Spans say where in Computed and Data the selected fields are.
	Spans record.Spans
	// Origin is not in the blob, so that it takes no room where records have none.
	Origin record.Origin
}

// Blob is [Contents] packed into bytes: the spans, key, subject, header and computed fields,
// each after its length, and then the data.
type Blob []byte

// appendHead appends all of a blob but the data.
func (c *Contents) appendHead(b []byte) []byte {
	b = AppendSized(AppendSized(b, c.Spans), c.Key)
	if len(c.Subject)+len(c.Header)+len(c.Computed) == 0 {
		return append(b, 0, 0, 0)
	}
	return AppendSized(AppendSized(AppendSized(b, c.Subject), c.Header), c.Computed)
}

// AppendBlob appends the contents as a [Blob].
func (c *Contents) AppendBlob(b []byte) []byte { return append(c.appendHead(b), c.Data...) }

func (b Blob) key() []byte {
	size, i := uvarintAt(b, 0)
	size, i = uvarintAt(b, i+size)
	return b[i : i+size]
}

// Contents unpacks the blob, with no copy.
func (b Blob) Contents() (c Contents) {
	c.Spans, c.Data = cutSized(b)
	c.Key, c.Data = cutSized(c.Data)
	c.Subject, c.Data = cutSized(c.Data)
	c.Header, c.Data = cutSized(c.Data)
	c.Computed, c.Data = cutSized(c.Data)
	return c
}

// Selected returns the value of the nth selected field. It is empty if the record has none.
func (b Blob) Selected(n int) []byte {
	_, i := uvarintAt(b, 0)
	back, length := record.Spans(b[i:]).Field(n)
	return b[len(b)-back:][:length]
}

// AppendSized appends a part after its length as a uvarint.
func AppendSized(dst, part []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func cutSized(b []byte) (part, rest []byte) {
	size, i := uvarintAt(b, 0)
	return b[i : i+size], b[i+size:]
}

// uvarintAt is binary.Uvarint for bytes that are known to be sound, small enough to inline.
func uvarintAt(b []byte, i int) (n, next int) {
	for shift := 0; ; shift += 7 {
		n |= int(b[i]&0x7f) << (shift & 63)
		if i++; b[i-1] < 0x80 {
			return n, i
		}
	}
}

package match

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/record"
)

// contents is the variable-size part of a record.
type contents struct {
	key, subject, header, data []byte
	// computed are the fields that its source computes: see [record.Reader.AppendComputed].
	computed []byte
	spans    record.Spans
	// origin is not in the blob, so that it takes no room where records have none.
	origin record.Origin
}

// cost is what a record with these parts counts against max_waiting.
func cost(key, header, computed, data []byte) uint32 {
	return uint32(len(key) + len(header) + len(computed) + len(data) + recordOverhead)
}

// blob is contents as they are held: what appendHead writes, and the data.
type blob []byte

func (c *contents) appendHead(b []byte) []byte {
	b = appendSized(appendSized(b, c.spans), c.key)
	if len(c.subject)+len(c.header)+len(c.computed) == 0 {
		return append(b, 0, 0, 0)
	}
	return appendSized(appendSized(appendSized(b, c.subject), c.header), c.computed)
}

func (b blob) key() []byte {
	size, i := uvarintAt(b, 0)
	size, i = uvarintAt(b, i+size)
	return b[i : i+size]
}

func (b blob) contents() (c contents) {
	c.spans, c.data = cutSized(b)
	c.key, c.data = cutSized(c.data)
	c.subject, c.data = cutSized(c.data)
	c.header, c.data = cutSized(c.data)
	c.computed, c.data = cutSized(c.data)
	return c
}

// selected returns the value of the nth selected field; empty if the record has none.
func (b blob) selected(n int) []byte {
	_, i := uvarintAt(b, 0)
	back, length := record.Spans(b[i:]).Field(n)
	return b[len(b)-back:][:length]
}

func appendSized(dst, part []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func cutSized(b []byte) (part, rest []byte) {
	size, i := uvarintAt(b, 0)
	return b[i : i+size], b[i+size:]
}

// uvarintAt is binary.Uvarint for the core's own bytes, small enough to inline.
func uvarintAt(b []byte, i int) (n, next int) {
	for shift := 0; ; shift += 7 {
		n |= int(b[i]&0x7f) << (shift & 63)
		if i++; b[i-1] < 0x80 {
			return n, i
		}
	}
}

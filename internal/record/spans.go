package record

import (
	"encoding/binary"
	"math"
)

// Spans say where the selected fields are in a record that a shard keeps, so that making a row
// needs no second scan. The offsets refer to the record's computed fields followed directly by its
// data.
//
// The first byte is a width. Each field then has two numbers of that many bytes: how far before the
// end its value starts, and the value's length. The record's own time may follow.
type Spans []byte

var le = binary.LittleEndian

// AppendSpans appends the [Spans] of the record just read or scanned.
func (r *Reader) AppendSpans(dst []byte, input int, computed, data []byte) []byte {
	p, width := r.held[input], byte(4)
	if size := len(computed) + len(data); size <= math.MaxUint8 {
		width = 1
	} else if size <= math.MaxUint16 {
		width = 2
	}
	dst = append(dst, width)
	for i := range p.selected {
		back, value := 0, p.selected[i].found()
		switch c := p.selected[i].computed; {
		case value == nil:
		case c == nil:
			back = len(data) - (cap(data) - cap(value)) // value is a slice of data
		default:
			back = len(data) + len(computed) - c.start - (cap(c.member) - cap(value))
		}
		switch width {
		case 1:
			dst = append(dst, byte(back), byte(len(value)))
		case 2:
			dst = le.AppendUint32(dst, uint32(back)|uint32(len(value))<<16)
		default:
			dst = le.AppendUint64(dst, uint64(back)|uint64(len(value))<<32)
		}
	}
	if p.timeAsked && p.time != nil {
		dst = le.AppendUint64(dst, uint64(r.reading.Time.UnixNano()))
	}
	return dst
}

// Field returns the nth span. Its length is zero if the record lacks the field.
func (s Spans) Field(n int) (back, length int) {
	switch s[0] {
	case 1:
		return int(s[1+2*n]), int(s[2+2*n])
	case 2:
		both := le.Uint32(s[1+4*n:])
		return int(uint16(both)), int(both >> 16)
	}
	both := le.Uint64(s[1+8*n:])
	return int(uint32(both)), int(both >> 32)
}

// Time returns a source's record's own time, in Unix nanoseconds. Spans have it if the
// source has a time, and a table, the join's expressions or the order of rows may ask for it.
func (s Spans) Time() int64 { return int64(le.Uint64(s[len(s)-8:])) }

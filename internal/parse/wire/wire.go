// Package wire writes and reads sequences of varints and byte strings, for stored state.
package wire

import "encoding/binary"

// AppendInts appends numbers as varints.
func AppendInts(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// AppendBytes appends bytes after their length.
func AppendBytes[B []byte | string](dst []byte, b B) []byte {
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

// Reader reads what was appended. Once it meets malformed input it gives only zeros, so
// a caller asks [Reader.Done] once, at the end.
type Reader struct {
	rest      []byte
	malformed bool
}

// NewReader returns a Reader of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Done reports whether the input was sound, and has been read to its end.
func (r *Reader) Done() bool { return !r.malformed && len(r.rest) == 0 }

func (r *Reader) fail() int64 {
	r.rest, r.malformed = nil, true
	return 0
}

// Int reads a number.
func (r *Reader) Int() int64 {
	n, width := binary.Varint(r.rest)
	if width <= 0 {
		return r.fail()
	}
	r.rest = r.rest[width:]
	return n
}

// Below reads a number that is at least zero and less than limit.
func (r *Reader) Below(limit int) int {
	n := r.Int()
	if n < 0 || n >= int64(limit) {
		n = r.fail()
	}
	return int(n)
}

// Count reads how many items follow, each of at least one byte.
func (r *Reader) Count() int { return r.Below(len(r.rest)) }

// Bytes reads a byte string, with no copy.
func (r *Reader) Bytes() (b []byte) {
	if n := r.Count(); n <= len(r.rest) {
		b, r.rest = r.rest[:n], r.rest[n:]
	} else {
		r.fail()
	}
	return b
}

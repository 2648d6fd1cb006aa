package decode

import (
	"errors"
	"fmt"
)

// maxDepth is how deeply JSON may be nested. It also limits how often broken lines can cause the
// same text to be scanned again.
const maxDepth = 1000

var (
	errUnclosed   = errors.New("invalid JSON: the object is not closed")
	errOpenString = errors.New("invalid JSON: a string is not closed on its line")
	errTooDeep    = fmt.Errorf("the JSON is nested deeper than the limit of %d", maxDepth)
)

// A framer finds where a JSON value ends, a piece at a time. It follows only
// strings and brackets, so it also finds the end of most invalid values.
type framer struct {
	depth    int
	inString bool
	escaped  bool
	last     byte // the latest byte outside strings and whitespace
	spaced   bool // there is whitespace to remove
}

var stringStops = setOf("\"\\\r\n")

// scan reports how many bytes of b belong to the value, and whether it ends there.
func (f *framer) scan(b []byte) (n int, done bool, err error) {
	for i := 0; i < len(b); i++ {
		if f.inString {
			for !f.escaped && i < len(b)-1 && !stringStops[b[i]] {
				i++
			}
			switch c := b[i]; {
			case lineEnds[c]:
				return i, false, errOpenString
			case f.escaped:
				f.escaped = false
			case c == '\\':
				f.escaped = true
			case c == '"':
				f.inString = false
			}
			continue
		}
		c := b[i]
		if f.depth == 0 && (c == ',' || c == ']' || lineEnds[c]) {
			return i, true, nil
		}
		switch c {
		case ' ', '\t', '\r', '\n':
			f.spaced = true
			continue
		case '"':
			f.inString = true
		case '{', '[':
			// No value may start here, so the record was cut short and this is the next record.
			if f.depth > 0 && f.last != ':' && f.last != ',' && f.last != '[' {
				return i, false, errUnclosed
			}
			if f.depth++; f.depth > maxDepth {
				return i, false, errTooDeep
			}
		case '}', ']':
			if f.depth--; f.depth <= 0 {
				return i + 1, true, nil
			}
		}
		f.last = c
	}
	return len(b), false, nil
}

var punctuation = setOf("{}[],:")

// appendCompact appends JSON without its whitespace, and may do so in place. Invalid JSON stays
// invalid, because whitespace between two words is kept.
func appendCompact(dst, b []byte) []byte {
	start := 0 // of what is yet to be appended
	for i, afterMark := 0, true; i < len(b); i++ {
		switch c := b[i]; {
		case c == '"':
			for i++; i < len(b) && b[i] != '"'; i++ {
				if b[i] == '\\' {
					i++
				}
			}
			afterMark = false
		case !whitespace[c]:
			afterMark = punctuation[c]
		case afterMark || i+1 == len(b) || whitespace[b[i+1]] || punctuation[b[i+1]]:
			dst, start = append(dst, b[start:i]...), i+1
		}
	}
	return append(dst, b[start:]...)
}

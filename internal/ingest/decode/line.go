package decode

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// vouchedLine is the fast path for JSON Lines. If Options.Vouch accepts the line at the start of
// the window, vouchedLine consumes the line and returns its object. Any other line is left for the
// slow path, which can say what is wrong. wide says that the line has non-ASCII bytes.
func (j *jsonText) vouchedLine() (object []byte, wide bool) {
	if j.opts.Vouch == nil || j.inArray || !j.startsLine || j.in.data[0] != '{' {
		return nil, false
	}
	n, spaced, wide := measureLine(j.in.data)
	if n == 0 || n > MaxRecord {
		return nil, false
	}
	if object = j.in.data[:n]; spaced {
		j.compact = appendCompact(j.compact[:0], object)
		object = j.compact
	}
	if object[len(object)-1] != '}' || !j.opts.Vouch(object) {
		return nil, false
	}
	j.in.advanceInLine(n)
	j.sawObject = true
	return object, wide
}

// measureLine returns the length of a line that starts with a brace, or zero if its end has
// not come. Spaced is false only if, in valid JSON, all whitespace would be inside strings.
func measureLine(b []byte) (n int, spaced, wide bool) {
	for i := visibleEnd(b, 0); i < len(b); i = visibleEnd(b, i+1) {
		switch c := b[i]; {
		case lineEnds[c]:
			return i, spaced, wide
		case c >= utf8.RuneSelf:
			wide = true
		case punctuation[b[i-1]] || i+1 < len(b) && punctuation[b[i+1]]:
			spaced = true
		}
	}
	return 0, false, false
}

// visibleEnd returns the offset of the first byte from i on that is a space, is below a space, or
// is not ASCII. It checks eight bytes at a time.
func visibleEnd(b []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		// Subtracting sets the high bit of the first byte that is space or below.
		if other := (w | (w - ones*'!')) & highs; other != 0 {
			return i + bits.TrailingZeros64(other)/8
		}
	}
	for i < len(b) && ' ' < b[i] && b[i] < utf8.RuneSelf {
		i++
	}
	return i
}

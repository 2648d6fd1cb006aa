package jsonscan

import (
	"math/bits"
	"strings"
)

// malformed stands in for the end of a token that is not valid JSON.
const malformed = -1

// The lowest and the highest bit of each of eight bytes.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// lexer passes over the tokens of JSON. Each method takes the offset where a token starts, and
// returns the offset where it ends.
//
// It is written by hand because scanning is most of what a join costs, and the validating libraries
// are made for streams and cost far more. FuzzRecord checks it against encoding/json.
type lexer struct {
	data []byte
	// These say that the scan has met a non-ASCII byte, a line break, or too much nesting.
	wide, lineBreak, tooDeep bool
}

func (l *lexer) begin(data []byte) {
	l.data, l.wide, l.lineBreak, l.tooDeep = data, false, false, false
}

// at returns the byte at offset i. Past the end of the data it returns zero, which is in no token.
func (l *lexer) at(i int) byte {
	if uint(i) < uint(len(l.data)) {
		return l.data[i]
	}
	return 0
}

func (l *lexer) space(i int) int {
	for ; uint(i) < uint(len(l.data)) && l.data[i] <= ' '; i++ {
		if c := l.data[i]; c == '\n' || c == '\r' {
			l.lineBreak = true
		} else if c != ' ' && c != '\t' {
			break
		}
	}
	return i
}

// textFrom passes the rest of a string, from an offset inside it.
func (l *lexer) textFrom(i int) int {
	for {
		i = plainEnd(l.data, i)
		switch c := l.at(i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return malformed
		case c == '\\':
			if i = l.escape(i); i == malformed {
				return malformed
			}
		default:
			l.wide = l.wide || c >= 0x80
			i++
		}
	}
}

// plainEnd passes ordinary ASCII in a string, eight bytes at a time.
func plainEnd(data []byte, i int) int {
	for ; i+16 <= len(data); i += 16 {
		pair := (*[16]byte)(data[i : i+16])
		if first, second := specials(load(pair[:], 0)), specials(load(pair[:], 8)); first != 0 {
			return i + bits.TrailingZeros64(first)/8
		} else if second != 0 {
			return i + 8 + bits.TrailingZeros64(second)/8
		}
	}
	for ; i+8 <= len(data); i += 8 {
		if special := specials(load(data, i)); special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	return i + bits.TrailingZeros64(specials(rest(data, i)))/8
}

// specials sets the high bit of the first byte of w that is a quote, a backslash, below space or
// beyond ASCII. Flipping one bit turns the quote into 0x20, just above the control characters. One
// of the two subtractions then leaves each special byte with its high bit set.
func specials(w uint64) uint64 {
	return (((w ^ ones*2) - ones*0x21) | ((w ^ ones*'\\') - ones)) & highs
}

// rest returns the bytes from i, which are fewer than eight, with zeros after them.
func rest(data []byte, i int) uint64 {
	if len(data) < 8 {
		return padded(data[i:])
	}
	return load(data, len(data)-8) >> (8 * uint(i+8-len(data)))
}

// IsPlain reports whether text is ASCII that needs no escape in a string.
func IsPlain(text []byte) bool { return plainEnd(text, 0) == len(text) }

func (l *lexer) escape(i int) int {
	if strings.IndexByte(`"\/bfnrt`, l.at(i+1)) >= 0 {
		return i + 2
	}
	if l.at(i+1) != 'u' {
		return malformed
	}
	for digit := range 4 {
		if strings.IndexByte("0123456789abcdefABCDEF", l.at(i+2+digit)) < 0 {
			return malformed
		}
	}
	return i + 6
}

func (l *lexer) number(i int) int {
	if l.at(i) == '-' {
		i++
	}
	if l.at(i) == '0' {
		i++
	} else {
		i = l.digits(i)
	}
	if l.at(i) == '.' {
		i = l.digits(i + 1)
	}
	if l.at(i)|0x20 == 'e' {
		if i++; l.at(i) == '+' || l.at(i) == '-' {
			i++
		}
		i = l.digits(i)
	}
	return i
}

func (l *lexer) digits(start int) int {
	if i := digitsEnd(l.data, start); i > start {
		return i
	}
	return malformed
}

// LeadingDigits counts the digits that text starts with.
func LeadingDigits(text []byte) int { return digitsEnd(text, 0) }

// digitsEnd passes digits, eight at a time.
func digitsEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		if other := nonDigits(load(data, i)); other != 0 {
			return i + bits.TrailingZeros64(other)/8
		}
	}
	return i + bits.TrailingZeros64(nonDigits(rest(data, i)))/8
}

// nonDigits sets the high bit of the first byte that is no digit. A digit becomes 0 to 9,
// the only values that adding 0x76 leaves below 0x80.
func nonDigits(w uint64) uint64 {
	w ^= ones * '0'
	return (w | (w + ones*0x76)) & highs
}

func (l *lexer) word(i int, word string) int {
	if end := i + len(word); end <= len(l.data) && string(l.data[i:end]) == word {
		return end
	}
	return malformed
}

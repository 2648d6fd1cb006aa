package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

// malformed stands in for the end of a token that is not valid JSON.
const malformed = -1

// The lowest and the highest bit of each of eight bytes.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// lexer passes over the tokens of JSON. Each method takes the offset where one
// starts and returns that of its end.
//
// It is written out because scanning is most of what a join costs, and the
// validating libraries are made for streams and cost far more. FuzzRecord holds it against
// encoding/json.
type lexer struct {
	data []byte
	// What has been met on the way.
	wide, escaped, lineBreak, tooDeep bool
}

// at returns a byte of the data, or past its end zero, which no token has.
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

func (l *lexer) text(i int) int {
	for i++; ; {
		i = plainEnd(l.data, i)
		switch c := l.at(i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return malformed
		case c == '\\':
			if i, l.escaped = l.escape(i), true; i == malformed {
				return malformed
			}
		default:
			l.wide = l.wide || c >= 0x80
			i++
		}
	}
}

// plainEnd passes ordinary ASCII in a string, eight bytes at a time. It may stop
// early, near the end of the data.
func plainEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		// Subtracting sets a byte's high bit if it was a quote, a backslash or below space.
		if special := (w | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')) & highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	return i
}

// IsPlain reports whether text is ASCII that needs no escape in a string.
func IsPlain(text []byte) bool {
	if len(text) < 8 {
		return !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf })
	}
	tail := len(text) - 8
	return plainEnd(text, 0) > tail && plainEnd(text, tail) == len(text)
}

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
	if i := start + LeadingDigits(l.data[start:]); i > start {
		return i
	}
	return malformed
}

// LeadingDigits counts the digits that text starts with, eight at a time.
func LeadingDigits(text []byte) (n int) {
	for ; len(text) >= 8; text, n = text[8:], n+8 {
		// A digit becomes 0 to 9, the only values that adding 0x76 leaves below 0x80.
		w := binary.LittleEndian.Uint64(text) ^ ones*'0'
		if other := (w | (w + ones*0x76)) & highs; other != 0 {
			return n + bits.TrailingZeros64(other)/8
		}
	}
	for _, c := range text {
		if c-'0' > 9 {
			break
		}
		n++
	}
	return n
}

func (l *lexer) word(i int, word string) int {
	if end := i + len(word); end <= len(l.data) && string(l.data[i:end]) == word {
		return end
	}
	return malformed
}

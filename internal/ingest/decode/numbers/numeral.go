package numbers

import (
	"bytes"
	"unicode/utf8"
)

// A numeral is a number as written, in its parts.
type numeral struct {
	negative bool
	whole    []byte // may have separators between its groups
	fraction []byte
	exponent []byte // from the "e" on
}

// parseNumeral reads text with the given decimal mark. Separators must group
// the digits properly, which is what tells 1,5 and 1,500.0 from their misreadings.
func parseNumeral(text []byte, mark byte) (n numeral, ok bool) {
	if sign, size := utf8.DecodeRune(text); sign == '-' || sign == '−' || sign == '+' {
		n.negative, text = sign != '+', text[size:]
	}
	size, ok := wholePart(text, mark)
	n.whole, text = text[:size], text[size:]
	if len(text) > 0 && text[0] == mark {
		size = 1 + countDigits(text[1:])
		n.fraction, text = text[1:size], text[size:]
	}
	n.exponent = text
	return n, ok && len(n.whole)+len(n.fraction) > 0 && (len(text) == 0 || isExponent(text))
}

// wholePart measures the digits before the decimal mark. They may be grouped in
// threes, or in twos before the last three as in India.
func wholePart(text []byte, mark byte) (size int, ok bool) {
	first := countDigits(text)
	size = first
	separator, width := utf8.DecodeRune(text[size:])
	if separator == rune(mark) || !groupsDigits(separator) {
		return size, true
	}
	group := 0
	for bytes.HasPrefix(text[size:], text[first:first+width]) {
		group = countDigits(text[size+width:])
		if group != 3 && (group != 2 || separator != ',') {
			return size, false
		}
		size += width + group
	}
	return size, group == 3 && 1 <= first && first <= 3 && text[0] != '0'
}

func groupsDigits(r rune) bool {
	switch r {
	case ',', '.', ' ', '\'', '’', '\u00A0', '\u2009', '\u202F':
		return true
	}
	return false
}

func isExponent(text []byte) bool {
	if len(text) < 2 || text[0] != 'e' && text[0] != 'E' {
		return false
	}
	digits := text[1:]
	if digits[0] == '+' || digits[0] == '-' {
		digits = digits[1:]
	}
	return len(digits) > 0 && countDigits(digits) == len(digits)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func countDigits(text []byte) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// appendJSON keeps every digit but the leading zeros, which JSON forbids.
func (n *numeral) appendJSON(dst []byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	start := len(dst)
	for _, c := range n.whole {
		if isDigit(c) && (c != '0' || len(dst) > start) {
			dst = append(dst, c)
		}
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	if len(n.fraction) > 0 {
		dst = append(append(dst, '.'), n.fraction...)
	}
	return append(dst, n.exponent...)
}

package jsonscan

import (
	"bytes"
	"strconv"
)

// MaxNumberLength is how long a number in a key or a time may be, both as
// written and in plain decimal form.
const MaxNumberLength = 256

// AppendDecimal appends the exact plain form of a valid JSON number: no exponent, no sign on zero,
// and no needless leading or trailing zeros. It reports false for a number that is too long.
func AppendDecimal(dst, number []byte) ([]byte, bool) {
	if len(number) > MaxNumberLength {
		return dst, false
	}
	if AllDigits(number) {
		return append(dst, number...), true
	}

	number, negative := bytes.CutPrefix(number, []byte("-"))
	exponent := 0
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		// Out of range gives the nearest 32-bit value, which is too long as well.
		parsed, _ := strconv.ParseInt(string(number[e+1:]), 10, 32)
		number, exponent = number[:e], int(min(max(parsed, -1<<20), 1<<20))
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	var space [MaxNumberLength]byte
	all := append(append(space[:0], whole...), fraction...)
	significant := bytes.TrimLeft(all, "0")
	// point is how many of the digits stand before the decimal point.
	point := len(whole) + exponent - (len(all) - len(significant))
	digits := bytes.TrimRight(significant, "0")

	if len(digits) == 0 {
		return append(dst, '0'), true
	}
	if point > MaxNumberLength || -point > MaxNumberLength {
		return dst, false
	}
	start := len(dst)
	if negative {
		dst = append(dst, '-')
	}
	switch {
	case point <= 0:
		dst = append(appendZeros(append(dst, "0."...), -point), digits...)
	case point >= len(digits):
		dst = appendZeros(append(dst, digits...), point-len(digits))
	default:
		dst = append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	return dst, len(dst)-start <= MaxNumberLength
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// AllDigits reports whether text has nothing but digits.
func AllDigits(text []byte) bool { return LeadingDigits(text) == len(text) }

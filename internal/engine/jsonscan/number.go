package jsonscan

import (
	"bytes"
	"strconv"
)

// maxNumberLength is how long a number in a key or a time may be, both as
// written and in plain decimal form.
const maxNumberLength = 256

// appendDecimal appends the exact plain form of a valid JSON number: no
// exponent, no sign on zero, and no zero that says nothing. It reports false
// for a number that is too long.
func appendDecimal(dst, number []byte) ([]byte, bool) {
	if len(number) > maxNumberLength {
		return dst, false
	}
	if allDigits(number) {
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
	var space [maxNumberLength]byte
	all := append(append(space[:0], whole...), fraction...)
	significant := bytes.TrimLeft(all, "0")
	// point is how many of the digits stand before the decimal point.
	point := len(whole) + exponent - (len(all) - len(significant))
	digits := bytes.TrimRight(significant, "0")

	if len(digits) == 0 {
		return append(dst, '0'), true
	}
	if point > maxNumberLength || -point > maxNumberLength {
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
	return dst, len(dst)-start <= maxNumberLength
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

func allDigits(text []byte) bool { return leadingDigits(text) == len(text) }

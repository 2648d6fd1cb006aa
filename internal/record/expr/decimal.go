package expr

import (
	"math"
	"math/bits"
	"strconv"
)

// decimal is a number that fits a machine word: coefficient / 10^scale. An
// operation reports false if its exact result does not fit.
type decimal struct {
	coefficient int64
	scale       int // from 0 to maxScale
}

const maxScale = 18

var powersOfTen = func() (powers [maxScale + 1]int64) {
	powers[0] = 1
	for i := range maxScale {
		powers[i+1] = powers[i] * 10
	}
	return powers
}()

// parseDecimal reads a JSON number that has no exponent and fits.
func parseDecimal(text []byte) (decimal, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 20 || len(text) > 1 && text[0] == '0' && text[1] != '.' {
		return decimal{}, false
	}
	var n uint64
	scale := 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			n = n*10 + uint64(c-'0')
		case c == '.' && scale == 0 && i > 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return decimal{}, false
		}
	}
	if n > math.MaxInt64 || len(text) == 20 && scale == 0 {
		return decimal{}, false
	}
	if negative {
		return decimal{-int64(n), scale}, true
	}
	return decimal{int64(n), scale}, true
}

// append appends d in its plain form: no exponent, and no zeros at the end of the fraction.
func (d decimal) append(dst []byte) []byte {
	if d = d.reduced(); d.scale == 0 {
		return strconv.AppendInt(dst, d.coefficient, 10)
	}
	if d.coefficient < 0 {
		dst = append(dst, '-')
	}
	n, unit := magnitude(d.coefficient), uint64(powersOfTen[d.scale])
	dst = strconv.AppendUint(dst, n/unit, 10)
	// Adding unit keeps the fraction's leading zeros. The point then overwrites the unit's 1.
	point := len(dst)
	dst = strconv.AppendUint(dst, unit+n%unit, 10)
	dst[point] = '.'
	return dst
}

// reduced drops the zeros that end the fraction.
func (d decimal) reduced() decimal {
	for d.scale > 0 && d.coefficient%10 == 0 {
		d = decimal{d.coefficient / 10, d.scale - 1}
	}
	return d
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func product(a, b int64) (int64, bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

// align returns the coefficients of a and b at one scale.
func align(a, b decimal) (x, y int64, scale int, ok bool) {
	if a.scale < b.scale {
		x, ok = product(a.coefficient, powersOfTen[b.scale-a.scale])
		return x, b.coefficient, b.scale, ok
	}
	y, ok = product(b.coefficient, powersOfTen[a.scale-b.scale])
	return a.coefficient, y, a.scale, ok
}

func (d decimal) plus(e decimal) (decimal, bool) {
	x, y, scale, ok := align(d, e)
	sum := x + y
	return decimal{sum, scale}, ok && (sum > x) == (y > 0)
}

func (d decimal) minus(e decimal) (decimal, bool) {
	x, y, scale, ok := align(d, e)
	difference := x - y
	return decimal{difference, scale}, ok && (difference < x) == (y > 0)
}

func (d decimal) times(e decimal) (decimal, bool) {
	n, ok := product(d.coefficient, e.coefficient)
	return decimal{n, d.scale + e.scale}, ok && d.scale+e.scale <= maxScale
}

// over divides by a number that is not zero.
func (d decimal) over(e decimal) (decimal, bool) {
	n, scale, ok := d.coefficient, d.scale-e.scale, d.coefficient != math.MinInt64
	for ; ok && scale <= maxScale; scale++ {
		if scale >= 0 && n%e.coefficient == 0 {
			return decimal{n / e.coefficient, scale}, true
		}
		n, ok = product(n, 10)
	}
	return decimal{}, false
}

// modulo returns the remainder of d divided by e, which must not be zero.
func (d decimal) modulo(e decimal) (decimal, bool) {
	x, y, scale, ok := align(d, e)
	if !ok {
		return decimal{}, false
	}
	return decimal{x % y, scale}, true
}

package expr

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// asNumber returns v as a number, and reports whether v is a number or text that spells a JSON
// number. The result is held as a [decimal] unless it is long or has an exponent.
func (m *machine) asNumber(v Value) (Value, bool) {
	var text []byte
	switch v.kind {
	case kindDecimal:
		return v, true
	case kindNumeral:
		text = v.bytes()
	case kindText, kindQuoted:
		text = m.text(v)
	default:
		return v, false
	}
	if d, ok := parseDecimal(text); ok {
		return d.value(), true
	}
	m.spend(len(text))
	n, ok := splitNumeral(text)
	return holding(kindNumeral, text), ok && n.isJSON()
}

// number is like asNumber, but fails if v does not count as a number.
func (m *machine) number(v Value) Value {
	n, ok := m.asNumber(v)
	if !ok {
		panic(failf("%s is not a number", describe(v)))
	}
	return n
}

// plain returns a number in the plain form that computed numbers have, such as 1000 for 1.0e3.
func (m *machine) plain(number Value) Value {
	if number.kind == kindDecimal {
		return number
	}
	return holding(kindNumeral, m.text(number))
}

// appendPlain appends a number's plain form.
func appendPlain(dst []byte, number Value) []byte {
	if number.kind == kindDecimal {
		return number.decimal().append(dst)
	}
	dst, ok := jsonscan.AppendDecimal(dst, number.bytes())
	if !ok {
		panic(tooLong(number))
	}
	return dst
}

func tooLong(number Value) failure {
	return failf("the number %s is longer than %d characters when written out", describe(number), jsonscan.MaxNumberLength)
}

// whole returns v as an integer, for use as a count or an index. It fails on any other value.
func (m *machine) whole(v Value) int64 {
	n, ok := m.asNumber(v)
	if ok && n.kind == kindNumeral {
		n, _ = m.asNumber(m.plain(n))
	}
	if d := n.decimal().reduced(); ok && n.kind == kindDecimal && d.scale == 0 {
		return d.coefficient
	}
	panic(failf("%s is not a whole number that fits 64 bits", describe(v)))
}

// toNumber is the function number(). It also accepts spellings that JSON forbids, such as " +007.
// ".
func (m *machine) toNumber(v Value) Value {
	if n, ok := m.asNumber(v); ok {
		return m.plain(n)
	}
	if v.isText() {
		if n, ok := splitNumeral(bytes.TrimSpace(m.text(v))); ok {
			start := len(m.bytes)
			m.bytes = n.appendJSON(m.bytes)
			return m.toNumber(JSON(m.finish(start)))
		}
	}
	return m.number(v)
}

// numeral is the text of a number, in parts. fraction includes its point, and exponent its e.
type numeral struct{ sign, whole, fraction, exponent []byte }

// splitNumeral reports false unless text is a number as people write them.
func splitNumeral(text []byte) (n numeral, ok bool) {
	cut := func(length int) (part []byte) {
		part, text = text[:length], text[length:]
		return part
	}
	has := func(i int, a, b byte) bool { return i < len(text) && (text[i] == a || text[i] == b) }
	if has(0, '-', '+') {
		n.sign = cut(1)
	}
	n.whole = cut(jsonscan.LeadingDigits(text))
	if has(0, '.', '.') {
		n.fraction = cut(1 + jsonscan.LeadingDigits(text[1:]))
	}
	if has(0, 'e', 'E') {
		mark := 1
		if has(1, '-', '+') {
			mark++
		}
		if digits := jsonscan.LeadingDigits(text[mark:]); digits > 0 {
			n.exponent = cut(mark + digits)
		}
	}
	return n, len(text) == 0 && (len(n.whole) > 0 || len(n.fraction) > 1)
}

func (n numeral) isJSON() bool {
	return string(n.sign) != "+" && len(n.fraction) != 1 && (len(n.whole) == 1 || len(n.whole) > 1 && n.whole[0] != '0')
}

func (n numeral) appendJSON(dst []byte) []byte {
	if string(n.sign) == "-" {
		dst = append(dst, '-')
	}
	whole := bytes.TrimLeft(n.whole, "0")
	if dst = append(dst, whole...); len(whole) == 0 {
		dst = append(dst, '0')
	}
	if len(n.fraction) > 1 {
		dst = append(dst, n.fraction...)
	}
	return append(dst, n.exponent...)
}

// compareNumbers orders two results of asNumber. It never expands an exponent into digits, so it
// can compare any numbers that a record may have, such as 1e308.
func (m *machine) compareNumbers(a, b Value) int {
	if a.kind == kindDecimal && b.kind == kindDecimal {
		if x, y, _, ok := align(a.decimal(), b.decimal()); ok {
			return cmp.Compare(x, y)
		}
	}
	m.spend(8 * step)
	var space [2][48]byte
	signA, pointA, digitsA := scientific(a, space[0][:0])
	signB, pointB, digitsB := scientific(b, space[1][:0])
	m.spend(len(a.bytes()) + len(b.bytes()))
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(cmp.Compare(pointA, pointB), bytes.Compare(digitsA, digitsB))
}

// scientific returns a number as sign × 0.digits × 10^point.
func scientific(number Value, space []byte) (sign int, point int64, digits []byte) {
	text := number.bytes()
	if number.kind == kindDecimal {
		text = number.decimal().append(make([]byte, 0, 24))
	}
	n, _ := splitNumeral(text)
	all := append(append(space, n.whole...), bytes.TrimPrefix(n.fraction, []byte("."))...)
	digits = bytes.TrimLeft(all, "0")
	if len(digits) == 0 {
		return 0, 0, nil
	}
	if len(n.exponent) > 0 {
		var err error
		if point, err = strconv.ParseInt(string(n.exponent[1:]), 10, 62); err != nil {
			panic(tooLong(number))
		}
	}
	point += int64(len(n.whole) - (len(all) - len(digits)))
	return 1 - 2*len(n.sign), point, bytes.TrimRight(digits, "0")
}

package expr

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// wideCost is the fixed work of reading or writing a number that is not held as a [decimal]. The
// number's digits are counted separately.
const wideCost = 12 * step

var (
	// exact has room for every digit that two numbers within the limit can give.
	exact    = precision(4 * jsonscan.MaxNumberLength)
	quotient = precision(34)
)

func precision(digits uint32) *apd.Context {
	c := apd.BaseContext.WithPrecision(digits)
	c.Rounding = apd.RoundHalfUp // which is away from zero
	return c
}

// operation is an arithmetic operator. small is the fast form, for numbers that fit a machine word,
// and wide is the form for all other numbers.
type operation struct {
	small   func(a, b decimal) (decimal, bool)
	wide    func(result, a, b *apd.Decimal) (apd.Condition, error)
	divides bool
}

var (
	addition       = &operation{small: decimal.plus, wide: exact.Add}
	subtraction    = &operation{small: decimal.minus, wide: exact.Sub}
	multiplication = &operation{small: decimal.times, wide: exact.Mul}
	division       = &operation{small: decimal.over, wide: quotient.Quo, divides: true}
	remainder      = &operation{small: decimal.modulo, wide: exact.Rem, divides: true}
)

func (op *operation) apply(m *machine, a, b Value) Value {
	a, b = m.number(a), m.number(b)
	if op.divides && m.compareNumbers(b, integer(0)) == 0 {
		return Value{}
	}
	if a.kind == kindDecimal && b.kind == kindDecimal {
		if d, ok := op.small(a.decimal(), b.decimal()); ok {
			return d.value()
		}
	}
	x := m.widen(a)
	if _, err := op.wide(x, x, m.widen(b)); err != nil {
		panic(failf("%s and %s cannot be computed with: %v", describe(a), describe(b), err))
	}
	return m.narrow(x)
}

// add is the + that adds numbers, as opposed to the + that joins text.
func (m *machine) add(a, b Value) Value {
	return addition.apply(m, m.addend(a), m.addend(b))
}

func (m *machine) addend(v Value) Value {
	n, ok := m.asNumber(v)
	if !ok && v.isText() {
		panic(failf("%s is not a number: to join text with +, write string(a) + b", describe(v)))
	} else if !ok {
		return v
	}
	return n
}

func (m *machine) negate(v Value) Value { return subtraction.apply(m, integer(0), v) }

func (m *machine) unchanged(v Value) Value { return m.plain(m.number(v)) }

func (m *machine) abs(v Value) Value {
	if v = m.number(v); m.compareNumbers(v, integer(0)) < 0 {
		return m.negate(v)
	}
	return m.plain(v)
}

func (m *machine) floor(v Value) Value { return m.rounded(v, 0, apd.RoundFloor) }
func (m *machine) ceil(v Value) Value  { return m.rounded(v, 0, apd.RoundCeiling) }

func (m *machine) round(v, places Value) Value {
	const most = jsonscan.MaxNumberLength
	n := m.whole(places)
	if n < -most || n > most {
		panic(failf("%s is not a number of places from %d to %d", describe(places), -most, most))
	}
	return m.rounded(v, int(n), apd.RoundHalfUp)
}

// rounded rounds v to the given number of decimal places. A negative number of places rounds to
// tens, hundreds and so on.
func (m *machine) rounded(v Value, places int, mode apd.Rounder) Value {
	if v = m.number(v); v.kind == kindDecimal && places >= 0 {
		d := v.decimal()
		if d.scale <= places {
			return v
		}
		unit := powersOfTen[d.scale-places]
		kept, dropped := d.coefficient/unit, d.coefficient%unit
		if half := 2*magnitude(dropped) >= uint64(unit); dropped > 0 && awayFromZero(mode, false, half) {
			kept++
		} else if dropped < 0 && awayFromZero(mode, true, half) {
			kept--
		}
		return decimal{kept, places}.value()
	}
	// Quantize is not used, because in every mode it rounds a value below a tenth of the unit to
	// zero.
	var kept, dropped apd.Decimal
	x := m.widen(v)
	x.Exponent += int32(places)
	x.Modf(&kept, &dropped)
	if half := dropped.Abs(&dropped).Cmp(apd.New(5, -1)) >= 0; !dropped.IsZero() && awayFromZero(mode, x.Negative, half) {
		kept.Coeff.Add(&kept.Coeff, apd.NewBigInt(1))
	}
	kept.Exponent -= int32(places)
	return m.narrow(&kept)
}

// awayFromZero reports whether rounding moves an inexact number away from zero. half says that the
// dropped digits come to at least half a unit.
func awayFromZero(mode apd.Rounder, negative, half bool) bool {
	if mode == apd.RoundHalfUp {
		return half
	}
	return negative == (mode == apd.RoundFloor)
}

func (m *machine) widen(number Value) *apd.Decimal {
	if number.kind == kindDecimal {
		d := number.decimal()
		return apd.New(d.coefficient, int32(-d.scale))
	}
	text := appendPlain(make([]byte, 0, 64), number)
	m.spend(wideCost + 2*len(text))
	wide, _, _ := apd.NewFromString(string(text)) // a plain form is always read
	return wide
}

func (m *machine) narrow(wide *apd.Decimal) Value {
	if wide.IsZero() {
		m.spend(wideCost)
		return integer(0)
	}
	start := len(m.bytes)
	m.bytes = wide.Append(m.bytes, 'f')
	m.spend(wideCost + 2*(len(m.bytes)-start))
	for fraction := wide.Exponent < 0; fraction; {
		last := m.bytes[len(m.bytes)-1]
		if last != '0' && last != '.' {
			break
		}
		m.bytes, fraction = m.bytes[:len(m.bytes)-1], last == '0'
	}
	number := holding(kindNumeral, m.finish(start))
	if len(number.bytes()) > jsonscan.MaxNumberLength {
		panic(tooLong(number))
	}
	return number
}

package expr

import (
	"bytes"
	"cmp"
	"slices"
)

// equal is ==. Values of different types are unequal, but for text that spells the
// number or the boolean beside it.
func (m *machine) equal(a, b Value) bool {
	same := m.same(a, b)
	if !same && m.doubt != nil {
		m.suspect(a, b)
	}
	return same
}

func (m *machine) same(a, b Value) bool {
	switch {
	case a.isText() && b.isText():
		return bytes.Equal(m.text(a), m.text(b))
	case a.kind <= kindBool || b.kind <= kindBool:
		if a.kind == kindBool && b.isText() || b.kind == kindBool && a.isText() {
			return m.sameBoolean(a, b)
		}
		return a.kind == b.kind && a.n == b.n
	case a.isNumber() || b.isNumber():
		x, isX := m.asNumber(a)
		y, isY := m.asNumber(b)
		return isX && isY && m.compareNumbers(x, y) == 0
	case a.isArray() && b.isArray():
		return slices.EqualFunc(m.listed(a), m.listed(b), func(x, y Value) bool {
			m.spend(step)
			return m.equal(x, y)
		})
	case a.kind == kindObject && b.kind == kindObject:
		return slices.EqualFunc(m.sortedMembers(a), m.sortedMembers(b), func(x, y member) bool {
			return bytes.Equal(x.name, y.name) && m.equal(x.value, y.value)
		})
	}
	return false
}

// sameBoolean takes a boolean and a text, in either order.
func (m *machine) sameBoolean(a, b Value) bool {
	if a.isText() {
		a, b = b, a
	}
	spelled, ok := m.spelledBoolean(b)
	return ok && spelled.n == a.n
}

// order compares two values that are not nil: as numbers if both count as
// numbers, else as text, byte by byte.
func (m *machine) order(a, b Value) int {
	if a.kind == kindDecimal && b.kind == kindDecimal && a.scale == b.scale {
		return cmp.Compare(a.n, b.n)
	}
	x, isX := m.asNumber(a)
	y, isY := m.asNumber(b)
	switch {
	case isX && isY:
		return m.compareNumbers(x, y)
	case a.isText() && b.isText():
		return bytes.Compare(m.text(a), m.text(b))
	}
	panic(unordered(a, b))
}

func unordered(a, b Value) failure {
	return failf("%s and %s have no order: it takes two numbers or two texts", describe(a), describe(b))
}

func mustBeOrdered(v Value) Value {
	if !v.isNumber() && !v.isText() {
		panic(failf("%s is not a number or text", describe(v)))
	}
	return v
}

// within is the operator in. It reports whether an array has v as an element, or an object has v as
// a name.
func (m *machine) within(v, container Value) bool {
	switch {
	case container.isNil():
		return false
	case container.kind == kindObject:
		if v.isNil() {
			return false
		}
		_, found := m.member(container, m.text(v))
		return found
	case container.isText():
		panic(failf("%s is not an array: to look in text, write text contains part", describe(container)))
	}
	for element := range m.elements(container) {
		if m.equal(v, element) {
			return true
		}
	}
	return false
}

package expr

import (
	"bytes"
	endian "encoding/binary"
	"math/bits"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// These are the functions that give some of an array's elements, or give them in another order.

func (m *machine) reverse(array Value) Value {
	start := len(m.pending)
	for element := range m.elements(array) {
		m.push(element)
	}
	slices.Reverse(m.pending[start:])
	return m.list(start)
}

// leading is the function take, which gives the first count elements of an array.
func (m *machine) leading(array, count Value) Value {
	n, start := m.whole(count), len(m.pending)
	if n < 0 {
		panic(failf("%s is not a number of elements: for the last ones, write take(reverse(array), n)", describe(count)))
	}
	for element := range m.elements(array) {
		if int64(len(m.pending)-start) == n {
			break
		}
		m.push(element)
	}
	return m.list(start)
}

// sortable is an element with what it is sorted by.
type sortable struct{ element, key Value }

// sortBy is stable, and puts the elements whose key is nil last.
func (m *machine) sortBy(array Value, body func(Value) Value) Value {
	var keyed []sortable
	var rest []Value
	for element := range m.elements(array) {
		m.made += 2 * itemSize
		m.reserve(0)
		if key := body(element); key.isNil() {
			rest = append(rest, element)
		} else {
			keyed = append(keyed, sortable{element, key})
		}
	}
	compare := m.prepareKeys(keyed)
	// The work is counted beforehand, so that it does not depend on how Go sorts.
	for _, s := range keyed {
		m.spendEach(bits.Len(uint(len(keyed))), step+len(s.key.bytes()))
	}
	slices.SortStableFunc(keyed, compare)
	start := len(m.pending)
	for _, s := range keyed {
		m.push(s.element)
	}
	for _, element := range rest {
		m.push(element)
	}
	return m.list(start)
}

// prepareKeys makes all keys numbers, or else all text, and returns how to compare them.
// Deciding that for each pair, as < does, would put "9" before "10" before "1a" before "9".
func (m *machine) prepareKeys(keyed []sortable) func(a, b sortable) int {
	other := slices.IndexFunc(keyed, func(s sortable) bool {
		_, counts := m.asNumber(s.key)
		return !counts
	})
	if other < 0 {
		for i := range keyed {
			keyed[i].key = m.number(keyed[i].key)
		}
		return func(a, b sortable) int { return new(machine).compareNumbers(a.key, b.key) }
	}
	word := mustBeOrdered(keyed[other].key)
	for i, s := range keyed {
		if !mustBeOrdered(s.key).isText() {
			panic(unordered(s.key, word))
		}
		keyed[i].key = Text(m.text(s.key))
	}
	return func(a, b sortable) int { return bytes.Compare(a.key.bytes(), b.key.bytes()) }
}

func (m *machine) distinct(array Value) Value { return m.distinctOf(array, itself) }

func (m *machine) distinctOf(array Value, body func(Value) Value) Value {
	start, seen := len(m.pending), map[string]bool{}
	var identity []byte
	for element := range m.elements(array) {
		v := body(element)
		if v.isNil() {
			continue
		}
		if identity = m.appendIdentity(identity[:0], v); !seen[string(identity)] {
			m.made += int64(itemSize + len(identity))
			m.push(v)
			seen[string(identity)] = true
		}
	}
	return m.list(start)
}

// appendIdentity appends bytes that are equal for two values exactly when the values count as the
// same. As in a key, a number or a boolean is the same as the text of its plain form.
func (m *machine) appendIdentity(dst []byte, v Value) []byte {
	m.spend(step)
	m.reserve(int64(len(dst)))
	var text []byte
	switch {
	case v.isNil():
		return append(dst, 'n')
	case v.isArray():
		dst = append(dst, '[')
		for element := range m.elements(v) {
			dst = m.appendIdentity(dst, element)
		}
		return append(dst, ']')
	case v.kind == kindObject:
		dst = append(dst, '{')
		for _, member := range m.sortedMembers(v) {
			dst = m.appendIdentity(m.appendIdentity(dst, Text(member.name)), member.value)
		}
		return append(dst, '}')
	case v.isText():
		text = m.text(v)
	default:
		var fits bool
		if text = v.AppendJSON(nil); v.kind == kindNumeral {
			if text, fits = jsonscan.AppendDecimal(nil, text); !fits {
				text = v.bytes()
			}
		}
		m.spend(len(v.bytes()) + len(text))
	}
	return append(endian.AppendUvarint(append(dst, '"'), uint64(len(text))), text...)
}

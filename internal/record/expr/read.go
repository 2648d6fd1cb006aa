package expr

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// readPath returns an eval that reads a dotted path in the object that of gives. The path is
// matched in the same way as a field of a record.
func readPath(of eval, path []string, inner *innerPath) eval {
	scanner := new(jsonscan.Scanner)
	places := scanner.Watch(path)
	inner.places = places
	return func(m *machine) Value {
		v := of(m)
		if v.kind != kindObject {
			return Value{}
		}
		raw := v.bytes()
		inner.tried = true
		m.spend(step + len(raw))
		scanned, err := scanner.Scan(raw)
		if err != nil {
			panic(failf("%s cannot be read into: %v", describe(v), err))
		}
		for _, place := range places {
			if place.Value == nil {
				continue
			}
			if len(scanned) == len(raw) {
				return JSON(place.Value)
			}
			// The object had line breaks, so the value is in the scanner's buffer. Copy the value,
			// because the next scan reuses that buffer.
			start := len(m.bytes)
			m.bytes = append(m.bytes, place.Value...)
			return JSON(m.finish(start))
		}
		return Value{}
	}
}

// index is container[at], which is nil wherever there is nothing.
func (m *machine) index(container, at Value) Value {
	if container.kind == kindObject {
		v, _ := m.member(container, m.text(at))
		return v
	}
	if !container.isArray() {
		return Value{}
	}
	i := m.whole(at)
	if i < 0 {
		i += int64(m.count(container))
	}
	if items := container.items(); container.kind == kindList {
		if i < 0 || i >= int64(len(items)) {
			return Value{}
		}
		return items[i]
	}
	for element := range m.elements(container) {
		if i == 0 {
			return element
		}
		i--
	}
	return Value{}
}

// elements yields the elements of an array, and fails on any other value.
func (m *machine) elements(array Value) iter.Seq[Value] {
	return func(yield func(Value) bool) { m.each(array, yield) }
}

func (m *machine) each(array Value, yield func(Value) bool) {
	if array.kind == kindArray {
		// The array's whole text is counted as work at once, since any amount of it may be
		// whitespace.
		m.spend(len(array.bytes()))
		for raw := range jsonscan.Elements(array.bytes()) {
			if m.spend(step); !yield(JSON(raw)) {
				return
			}
		}
		return
	}
	for _, item := range mustBeArray(array).items() {
		if m.spend(step); !yield(item) {
			return
		}
	}
}

func mustBeArray(v Value) Value {
	if !v.isArray() {
		panic(failf("%s is not an array", describe(v)))
	}
	return v
}

func (m *machine) count(array Value) (n int) {
	if array.kind == kindList {
		return len(array.items())
	}
	for range m.elements(array) {
		n++
	}
	return n
}

// listed returns the elements of an array all at once.
func (m *machine) listed(array Value) []Value {
	if array.kind == kindList {
		return array.items()
	}
	start := len(m.pending)
	for element := range m.elements(array) {
		m.push(element)
	}
	return m.list(start).items()
}

type member struct {
	name  []byte
	value Value
}

// members yields the names and values of an object, as they are written.
func (m *machine) members(object Value) iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		m.spend(len(object.bytes()))
		d := jx.DecodeBytes(object.bytes())
		for members, err := d.ObjIter(); err == nil && members.Next(); {
			m.spend(2 * step)
			var raw jx.Raw
			if raw, err = d.Raw(); err != nil || !yield(members.Key(), JSON(raw)) {
				return
			}
		}
	}
}

// member finds one name in an object. Of a name given twice, the last counts.
func (m *machine) member(object Value, name []byte) (v Value, found bool) {
	for other, value := range m.members(object) {
		if bytes.Equal(name, other) {
			v, found = value, true
		}
	}
	return v, found
}

// sortedMembers returns an object's members, sorted by name. Of a name given twice, it keeps the
// last.
func (m *machine) sortedMembers(object Value) (all []member) {
	for name, value := range m.members(object) {
		m.reserve(2 * itemSize * int64(len(all)))
		all = append(all, member{name, value})
	}
	m.spendEach(len(all), step*bits.Len(uint(len(all))))
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	return slices.CompactFunc(all, func(a, b member) bool { return bytes.Equal(a.name, b.name) })
}

package expr

import (
	"fmt"
	"math"
	"slices"

	"github.com/jetjoin/jetjoin/internal/version"
)

// These limit the work and the memory of one evaluation. The limits grow with the bytes that the
// evaluation reads, so one pass over a large record is allowed, but a pass for each element of the
// record is not. They are counts, never times, and must stay the same so that a replay gets the
// same results.
const (
	baseWork    = 32_000_000 // units, each about a byte scanned, compared or made
	workPerByte = 32         // further units for each byte read
	step        = 16         // the units of one operation on one element
	baseRoom    = 32 << 20   // bytes that may be made, beyond as many as were read
	itemSize    = 24         // what an element of a list counts as
)

// maxIdle is how many bytes an evaluation may make and still have its buffers kept for the next.
const maxIdle = 64 << 10

// eval is a compiled part of an expression. It panics with a [failure].
type eval func(*machine) Value

// failure is why an expression cannot be evaluated on these values.
type failure string

func (f failure) Error() string { return string(f) }

func failf(format string, args ...any) failure { return failure(fmt.Sprintf(format, args...)) }

// machine is the state of one evaluation.
type machine struct {
	read, spent, made int64

	// Values point into these, so they are only appended to.
	bytes []byte
	items []Value

	pending []Value // a stack of the items of lists that are being made
	element Value   // what # is
	kept    []kept

	doubt *string // nil unless types are watched
	rules version.Number
}

// kept is the value of a part of a loop that is the same for every element.
type kept struct {
	value Value
	known bool
}

func (m *machine) run(e eval) (_ Value, err error) {
	defer catch[failure](&err)
	m.reset()
	v := e(m)
	// A list can hold one long value many times at no cost. Writing the list out would take the
	// full size, so that size is checked here.
	if v.kind == kindList && size(v, m.room()) > m.room() {
		panic(m.tooBig())
	}
	return v, nil
}

func (m *machine) reset() {
	m.read, m.spent, m.made = 0, 0, 0
	if len(m.items) > 0 {
		clear(m.items) // stale items would keep old records in memory
	}
	m.bytes, m.items = m.bytes[:0], m.items[:0]
	for i := range m.kept {
		m.kept[i] = kept{}
	}
}

// release lets go of the buffers, which an evaluation left large or half used.
func (m *machine) release() {
	clear(m.kept)
	*m = machine{kept: m.kept, doubt: m.doubt, rules: m.rules}
}

// take counts the size of a value that is read from the scope, which raises the evaluation's
// limits.
func (m *machine) take(v Value) Value {
	if v.kind == kindList {
		m.read += size(v, math.MaxInt64)
	} else {
		m.read += int64(len(v.bytes()))
	}
	return v
}

// size measures a value, and stops once it is past limit.
func size(v Value, limit int64) int64 {
	total := int64(len(v.bytes()))
	for _, item := range v.items() {
		if total += itemSize + size(item, limit-total); total > limit {
			break
		}
	}
	return total
}

// spend counts units of work, and fails if they pass the limit. Call it before doing the work,
// wherever the amount is known by then.
func (m *machine) spend(units int) {
	if m.spent += int64(units); m.spent > baseWork+workPerByte*m.read {
		m.exhausted()
	}
}

// spendEach spends n times units. The product may be more than an int holds.
func (m *machine) spendEach(n, units int) {
	m.spent += int64(n) * int64(units)
	m.spend(0)
}

func (m *machine) exhausted() {
	panic(failf("it takes more than the %d units of work that are allowed for %d bytes of values", baseWork+workPerByte*m.read, m.read))
}

func (m *machine) room() int64 { return baseRoom + m.read }

func (m *machine) tooBig() failure {
	return failf("it makes more than the %d bytes that are allowed for %d bytes of values", m.room(), m.read)
}

// reserve fails unless n more bytes may be made.
func (m *machine) reserve(n int64) {
	if m.made+n > m.room() {
		panic(m.tooBig())
	}
}

// finish counts and returns the bytes that were appended since start.
func (m *machine) finish(start int) []byte {
	made := m.bytes[start:]
	m.made += int64(len(made))
	m.reserve(0)
	m.spend(len(made))
	return made
}

// push adds an item to the list that is being made.
func (m *machine) push(item Value) {
	m.made += itemSize
	m.reserve(0)
	m.spend(step)
	m.pending = append(doubled(m.pending, 1), item)
}

// list returns the items that were pushed since pending had the length start.
func (m *machine) list(start int) Value {
	first := len(m.items)
	m.items = append(doubled(m.items, len(m.pending)-start), m.pending[start:]...)
	clear(m.pending[start:])
	m.pending = m.pending[:start]
	return List(m.items[first:])
}

// doubled makes room for n more items, at least doubling the slice when it has to grow. The smaller
// steps of append would leave five times the items' size as garbage.
func doubled(items []Value, n int) []Value {
	if len(items)+n <= cap(items) {
		return items
	}
	return slices.Grow(items, max(n, len(items)))
}

// appendJSON appends v to m.bytes as JSON. It fails if v and the bytes appended since start would
// together pass the memory limit.
func (m *machine) appendJSON(start int, v Value) {
	n := size(v, m.room())
	m.reserve(int64(len(m.bytes)-start) + n)
	m.spend(int(n))
	m.bytes = v.AppendJSON(m.bytes)
}

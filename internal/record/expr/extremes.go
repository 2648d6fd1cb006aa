package expr

import "bytes"

// This file orders the values of a running min or max.
//
// Texts that spell numbers and other texts have no common order, since "9" < "10" < "1a" < "9". So a [Running] keeps an
// extreme for each of the two kinds, and compares those only for its result. If one value beats all the others, that
// finds it. If none does, the result is at least the same in whatever order the values came.

// orderKinds are the kinds of value that a min or max has had.
type orderKinds uint8

const (
	hadNumber orderKinds = 1 << iota
	hadNumericText
	hadOtherText
)

// clash reports whether values of these kinds have no order among them.
func (k orderKinds) clash() bool { return k&hadNumber != 0 && k&hadOtherText != 0 }

// mixed reports whether values of these kinds have an order only in pairs.
func (k orderKinds) mixed() bool { return k&hadNumericText != 0 && k&hadOtherText != 0 }

// ordered returns a value for min or max, in the form that is quickest to compare.
func (m *machine) ordered(v Value) (Value, orderKinds) {
	n, counts := m.asNumber(mustBeOrdered(v))
	if !counts {
		return v, hadOtherText
	}
	if n = m.plain(n); v.isText() {
		return v, hadNumericText
	}
	return n, hadNumber
}

// partFor returns the running value that takes values of some kinds. That is r, or its rival if r began with the other kind of text.
func (r *Running) partFor(kinds orderKinds) *Running {
	if !(r.order | kinds).mixed() {
		return r
	}
	if r.rival() == nil {
		r.extra().rival = new(Running)
	}
	return r.rival()
}

func (r *Running) rival() *Running {
	if r.more == nil {
		return nil
	}
	return r.more.rival
}

// kinds are those that r and its rival have had.
func (r *Running) kinds() orderKinds {
	if rival := r.rival(); rival != nil {
		return r.order | rival.order
	}
	return r.order
}

// clashingValue returns a value of r that has no order with values of some kinds, for the error that says so.
func (r *Running) clashingValue(kinds orderKinds) Value {
	if rival := r.rival(); rival != nil && (rival.order | kinds).clash() {
		return rival.value()
	}
	return r.value()
}

// challenge makes v the extreme of r if it beats r's, and returns how the two compare. Of two texts that spell one
// number, such as "10" and "1e1", r keeps the one that would do better against its rival.
func (f *Fold) challenge(r *Running, v Value) (order int) {
	var m machine
	held := r.value()
	order = m.order(v, held)
	if order == f.sign() || order == 0 && v.isText() && held.isText() && bytes.Compare(m.text(v), m.text(held)) == f.sign() {
		r.set(v)
	}
	return order
}

// winner returns r or its rival, whichever has the extreme.
func (f *Fold) winner(r *Running) *Running {
	var m machine
	if rival := r.rival(); rival != nil && m.order(rival.value(), r.value()) == f.sign() {
		return rival
	}
	return r
}

// DependsOnOrder reports whether a loop over r's records could give another result than r does.
func (r *Running) DependsOnOrder() bool { return r.rival() != nil }

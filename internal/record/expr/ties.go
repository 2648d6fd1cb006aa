package expr

import "slices"

// This file finds a filter that picks the records with an extreme, as filter(bids, .price == top) does if top is max(bids, .price).
// A record that has been beaten can never pass such a filter. So a window keeps only the records that tie for the
// extreme so far, and the filter runs over those.

// arrayOf compiles the array that a loop runs over.
func (c *compiler) arrayOf(loop *node) term {
	array := loop.args[0]
	if array.form != formName {
		return c.compile(array)
	}
	b := c.bind(array)
	if b.Fields == nil { // any records are held anyway
		return c.name(array, b)
	}
	if f := c.tiesOf(loop); f != nil {
		f.compile(b)
		running := b.Running(f)
		b.OnRecords, b.Get = nil, func() Value { return List(f.winner(running()).inOrder()) }
	}
	return c.name(array, b)
}

// tiesOf returns the fold that keeps the ties for a filter, or nil if the loop n is no such filter. The fold is yet to be compiled.
func (c *compiler) tiesOf(n *node) *Fold {
	test := n.args[1].args[0]
	if n.name != "filter" || test.form != formOperator || test.name != "==" {
		return nil
	}
	for i, value := range test.args {
		extreme := c.definition(test.args[1-i])
		array, body := spelling(n.args[0]), spelling(value)
		spellings := []string{extreme.name + "(" + array + ", " + body + ")", extreme.name + "(map(" + array + ", " + body + "))"}
		if !isExtreme(extreme.name) || !slices.Contains(spellings, spelling(extreme)) {
			continue
		}
		if f := foldOf(extreme); f != nil {
			ties := newFold("the records with "+f.text, foldHighest)
			if ties.stages, ties.whole = f.stages, true; f.kind == foldMin {
				ties.kind = foldLowest
			}
			return ties
		}
	}
	return nil
}

// definition returns the expression of a computed field that n names, or else n.
func (c *compiler) definition(n *node) *node {
	if n.form != formName {
		return n
	}
	if e := c.bind(n).Computed; e != nil {
		return e.tree
	}
	return n
}

// KeepsTies reports whether the fold keeps the records that tie for a min or a max.
func (f *Fold) KeepsTies() bool { return f.kind >= foldLowest }

// contest reports whether records with a value belong among r's ties, and drops the ties that they beat.
// Records with no value tie until one has a value, since the extreme is nil until then.
func (f *Fold) contest(r *Running, v Value, kinds orderKinds) (belong bool) {
	switch {
	case kinds == 0:
		return r.order == 0
	case r.order == 0:
		r.set(v)
	default:
		if order := f.challenge(r, v); order != f.sign() {
			return order == 0
		}
	}
	if r.more != nil {
		r.more.items, r.more.size = nil, 0
	}
	return true
}

package record

import "slices"

// This is what suggests that an expression names a field wrongly.

// FairSample is how many of an input's records must lack a field before [Reader.NeverHad] tells of it.
const FairSample = 1000

// NeverHad returns [Reader.Unread] of an input once, when it has had a fair number of
// records, and otherwise nil.
func (r *Reader) NeverHad(input int) []string {
	if input < 0 || r.samples[input].told || r.samples[input].records < FairSample {
		return nil
	}
	r.samples[input].told = true
	return r.Unread(input)
}

// sample is what a Reader has read of one input.
type sample struct {
	records uint64
	told    bool
}

// Undeclared returns the fields that expressions read in an input's records, and that are
// neither among its fields, its key or its time, nor hold one of those.
func (r *Reader) Undeclared(input int) (names []string) {
	p := r.inputs[input]
	for _, l := range p.evaluated {
		known := p.declares(l.field) || slices.ContainsFunc(p.declared, l.covers) ||
			slices.ContainsFunc(p.placing(), func(placing lookup) bool { return placing.equal(l.field) })
		if l.origin == fromBody && !known && !slices.Contains(names, l.name) {
			names = append(names, l.name)
		}
	}
	return names
}

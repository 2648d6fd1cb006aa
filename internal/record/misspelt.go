package record

import "slices"

// This file finds signs that an expression has misspelt a field.

// FairSample is how many of an input's records must lack a field before [Reader.NeverHad] tells of it.
const FairSample = 1000

// NeverHad returns [Reader.Unread] of an input on the first call after the input has had
// [FairSample] records. Every other call returns nil.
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

// Undeclared returns the fields that expressions read in an input's records, but that the input's
// settings fields, key and time do not name. An object that contains a declared field counts as
// declared.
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

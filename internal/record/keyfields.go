package record

import "slices"

// KeyFields returns the names of the fields of an input's records whose values are
// compared as keys: those of its own key and its many, and those that a table is looked up by.
func (r *Reader) KeyFields(input int) (names []string) {
	p := r.inputs[input]
	add := func(f field) {
		if p.inRecord(f) && p.computed.find(f) == nil && !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	for _, l := range slices.Concat(p.key, p.many()) {
		add(l.field)
	}
	for _, table := range r.inputs[len(r.join.Sources):] {
		for _, by := range table.table.by {
			for _, pick := range by.Picks {
				if pick.Source == input {
					add(pick.field)
				}
			}
		}
	}
	return names
}

package record

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file lists the fields that a join reads, for code that supplies records or describes the
// join.

// placing returns the lookups of the key and the time.
func (p *inputPlan) placing() []lookup {
	if p.time == nil {
		return p.key
	}
	return append(slices.Clip(p.key), *p.time)
}

// placingReads returns the fields of arriving records that the key and the time are, or are computed from.
func (p *inputPlan) placingReads() []lookup {
	reads := slices.Clone(p.placing())
	for _, c := range p.computed {
		if c.placing {
			reads = append(reads, c.reads...)
		}
	}
	return slices.DeleteFunc(reads, func(l lookup) bool { return l.computed != nil })
}

// many returns the lookups of a table's many fields.
func (p *inputPlan) many() []lookup {
	if p.table == nil {
		return nil
	}
	return p.table.many
}

// named returns every field that the settings name in arriving records. Computed fields are left
// out.
func (p *inputPlan) named() (fields []field) {
	for _, l := range slices.Concat(p.placing(), p.many(), p.selected, p.evaluated, p.dedupe) {
		if l.computed == nil {
			fields = append(fields, l.field)
		}
	}
	declared := p.declared
	if p.hold != nil {
		declared = slices.Concat(declared, p.hold.fields)
	}
	for _, f := range declared {
		if p.computed.find(f) == nil {
			fields = append(fields, f)
		}
	}
	return fields
}

// uses reports whether the settings name f, or an object that contains f.
func (p *inputPlan) uses(f field) bool {
	if p.hold != nil {
		return p.hold.filter.KeepsWhole(f.name)
	}
	return slices.ContainsFunc(p.named(), func(named field) bool { return named.covers(f) })
}

// inRecord reports whether a field is in the body of a record as it is published.
func (p *inputPlan) inRecord(f field) bool {
	return f.origin == fromBody && !p.each.makes(f)
}

// Fields returns the names of the fields that the join uses in an input's records. needed is the
// subset that holds the key and the time.
func (r *Reader) Fields(input int) (used, needed []string) {
	p := r.inputs[input]
	listed := map[string]bool{}
	add := func(f field) {
		if p.inRecord(f) && !listed[f.name] {
			used, listed[f.name] = append(used, f.name), true
		}
	}
	for _, l := range p.placing() {
		if l.computed == nil {
			add(l.field)
		}
	}
	needed = slices.Clone(used)
	if p.each != nil {
		for i, step := range p.each.steps {
			if array := step.array; (i == 0 || p.inRecord(array.field)) && !listed[array.name] {
				used, listed[array.name] = append(used, array.name), true
			}
		}
	}
	for _, f := range p.named() {
		add(f)
	}
	return used, needed
}

// MessageField is a field that is read from a record's message, not its body. With
// neither Header nor Token, it is $time or $key.
type MessageField struct {
	Name   string
	Header string
	Token  int // of the subject, from 1
	InKey  bool
	// InBody says that the join also reads a field of this name in the body.
	InBody bool
}

// MessageFields returns the fields outside the body that the join uses for an input.
func (r *Reader) MessageFields(input int) (fields []MessageField) {
	p := r.inputs[input]
	inBody, _ := r.Fields(input)
	add := func(f field, inKey bool) {
		if f.inMessage() && !slices.ContainsFunc(fields, func(m MessageField) bool { return m.Name == f.name }) {
			fields = append(fields, MessageField{Name: f.name, Header: f.header, Token: f.token, InKey: inKey, InBody: slices.Contains(inBody, f.name)})
		}
	}
	for _, l := range p.key {
		add(l.field, true)
	}
	for _, l := range slices.Concat(p.placing(), p.many(), p.evaluated, p.dedupe) {
		add(l.field, false)
	}
	for _, f := range r.held[input].picked {
		add(f, false)
	}
	if p.time == nil && slices.Contains(r.row.timesRead, input) {
		add(field{origin: fromStoredTime, name: "$time"}, false)
	}
	return fields
}

func (l *lookup) seen() bool {
	return l.origin != fromBody || l.computed != nil || l.places.seen()
}

func (ps places) seen() bool {
	return slices.ContainsFunc(ps, func(at *jsonscan.Place) bool { return at.Seen })
}

// Unseen returns the row's fields that no record read so far had a value for.
func (r *Reader) Unseen() (names []string) {
	seen := func(p Pick) bool { return !p.InBody() || r.held[p.Source].selected[p.Span].seen() }
	for _, c := range r.columns {
		if !slices.ContainsFunc(c.Picks, seen) {
			names = append(names, c.name)
		}
	}
	return names
}

// Unread returns the fields that an expression, the setting each or the setting dedupe reads in an
// input's records, but that no record so far has had.
func (r *Reader) Unread(input int) (names []string) {
	p := r.inputs[input]
	if p.each != nil && !p.each.element.seen() {
		return p.each.unseenArray()
	}
	for _, l := range slices.Concat(p.evaluated, r.held[input].evaluated, p.many(), p.dedupe) {
		if !l.seen() && !slices.Contains(names, l.name) {
			names = append(names, l.name)
		}
	}
	return names
}

// Expressions returns all the join's expressions, in the order that they are evaluated for a
// record.
func (r *Reader) Expressions() (all []Expression) {
	add := func(computed computedFields, conditions ...*condition) {
		for _, c := range computed {
			all = append(all, c.Expression)
		}
		for _, c := range conditions {
			if c != nil {
				all = append(all, c.Expression)
			}
		}
	}
	for _, p := range r.inputs {
		if add(p.computed, p.where); p.table != nil {
			add(nil, p.table.deleteWhen)
		}
	}
	add(r.row.computed, r.row.where)
	return all
}

// RowFields returns the names of the fields of a join's rows, or nil if the join's settings are
// wrong. open says that select has "as *", so rows have further fields whose names depend on the
// records.
func RowFields(join *spec.Spec) (names []string, open bool) {
	p, bad := compile(join)
	if bad != nil {
		return nil, false
	}
	for _, c := range p.columns {
		if open = open || c.Flat; !c.Flat {
			names = append(names, c.name)
		}
	}
	return names, open
}

package record

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is how a row sees a table with many: as an array of the table's records, its elements. A table
// that is looked up by a field of an element is nested. Each element gains that table's record,
// or its array, as a further field.

// Finder looks up tables for [Reader.Gather]. A table is given by its input's number. The record that a table
// has last found or visited is the one that [Match.AppendColumn] reads, and must stay valid until that table
// is asked again. computed is the record's [Reader.AppendComputed].
type Finder interface {
	// Find looks up a table without many. The key is empty if it is null.
	Find(input int, key []byte) (data, computed []byte, found bool)
	// FindMany visits the records of a table that have a value of its many fields, in order of key.
	// The value is empty if it is null.
	FindMany(input int, group []byte, visit func(data, computed []byte))
}

// nesting is a table's place among the arrays of a row.
type nesting struct {
	// parent is the input number of the table with many whose elements look this table up, or -1.
	parent int
	nested []int
	// quoted is the table's name as JSON.
	quoted []byte
	// array is set in a table that has many and no parent.
	array *array
	// unkept is about the first field that an expression reads in an element, and that the table does not keep.
	unkept error
}

// array is what [Reader.Gather] makes of a table with many.
type array struct {
	// text is the array as select gives it.
	text  []byte
	whole jsonscan.Place
	// withComputed is the array as expressions see it. It is made only if twice is set, which says that
	// expressions read the array and that some of its records have computed fields.
	withComputed []byte
	twice        bool
	// elements are where each element is in the text that expressions see.
	elements [][2]int
	values   []expr.Value
	fields   []*arrayField
}

// arrayField is the array of one field of each element.
type arrayField struct {
	picks []Pick
	text  []byte
	whole jsonscan.Place
}

// arrayMark is the length of an array's two texts.
type arrayMark struct{ text, withComputed int }

func (a *array) mark() arrayMark { return arrayMark{len(a.text), len(a.withComputed)} }

func (a *array) cut(to arrayMark) {
	a.text, a.withComputed = a.text[:to.text], a.withComputed[:to.withComputed]
}

// seen returns the text that expressions see.
func (a *array) seen() []byte {
	if a.twice {
		return a.withComputed
	}
	return a.text
}

func (a *array) write(text ...byte) {
	if a.text = append(a.text, text...); a.twice {
		a.withComputed = append(a.withComputed, text...)
	}
}

// open writes a record without its closing brace.
func (a *array) open(data, computed []byte) {
	data = jsonscan.TrimEnd(data[:len(data)-1])
	if a.text = append(a.text, data...); a.twice {
		if a.withComputed = append(a.withComputed, data...); len(computed) > 0 {
			a.withComputed = appendMembers(a.withComputed, computed)
		}
	}
}

// name begins a further field of an open record.
func (a *array) name(quoted []byte) {
	if a.text = appendName(a.text, quoted); a.twice {
		a.withComputed = appendName(a.withComputed, quoted)
	}
}

func appendName(open, quoted []byte) []byte {
	if open[len(open)-1] != '{' {
		open = append(open, ',')
	}
	return append(append(open, quoted...), ':')
}

func (a *array) value() expr.Value {
	text := a.seen()
	a.values = a.values[:0]
	for _, e := range a.elements {
		a.values = append(a.values, expr.JSON(text[e[0]:e[1]]))
	}
	return expr.List(a.values)
}

// Gather looks up a table with many that [Reader.LookupOrder] lists, with the tables that are nested in it. The
// table's picks are [Pick.OfRow], and have their values from then on. Gather returns the number of elements.
func (r *Reader) Gather(input int, m Match, tables Finder) int {
	a := r.inputs[input].table.array
	a.cut(arrayMark{})
	a.elements = a.elements[:0]
	for _, f := range a.fields {
		f.text = append(f.text[:0], '[')
	}
	gathering{r, a, m, tables}.writeArray(input)
	a.whole.Value = a.text
	for _, f := range a.fields {
		f.text = append(f.text, ']')
		f.whole.Value = f.text
	}
	return len(a.elements)
}

// gathering is one call of [Reader.Gather].
type gathering struct {
	reader *Reader
	*array
	match  Match
	tables Finder
}

// key returns what a table is looked up by, which is empty if it is null.
func (g gathering) key(input int) []byte {
	t := g.reader.inputs[input].table
	var keyed bool
	if t.asked, keyed = g.reader.AppendLookup(t.asked[:0], input, g.match); !keyed {
		return nil
	}
	return t.asked
}

func (g gathering) writeArray(input int) {
	g.write('[')
	t, empty := g.reader.inputs[input].table, len(g.text)
	g.tables.FindMany(input, g.key(input), func(data, computed []byte) {
		before := g.mark()
		if before.text > empty {
			g.write(',')
		}
		start := len(g.seen())
		if !g.writeElement(t, data, computed) {
			g.cut(before)
		} else if t.array != nil {
			g.noteElement(start)
		}
	})
	g.write(']')
}

// writeElement returns false if a required table lacks the element's key.
func (g gathering) writeElement(t *tablePlan, data, computed []byte) bool {
	g.open(g.withoutNestedNames(t, data), computed)
	for _, input := range t.nested {
		settings := spec.TableOf(g.reader.join, input)
		if g.name(g.reader.inputs[input].table.quoted); spec.HasMany(settings) {
			g.writeArray(input)
			continue
		}
		switch data, computed, found := g.tables.Find(input, g.key(input)); {
		case found:
			g.open(data, computed)
			g.write('}')
		case settings.Optional:
			g.write('n', 'u', 'l', 'l')
		default:
			return false
		}
	}
	g.write('}')
	return true
}

// withoutNestedNames returns an element's record without the fields that its nested tables replace.
func (g gathering) withoutNestedNames(t *tablePlan, data []byte) []byte {
	inputs := g.reader.inputs
	if !slices.ContainsFunc(t.nested, func(input int) bool { return bytes.Contains(data, inputs[input].table.quoted) }) {
		return data
	}
	t.text = append(t.text[:0], '{')
	for name, value := range jsonscan.Members(data) {
		if !slices.ContainsFunc(t.nested, func(input int) bool { return bytes.Equal(name, inputs[input].table.quoted) }) {
			t.text = append(appendName(t.text, name), value...)
		}
	}
	t.text = append(t.text, '}')
	return t.text
}

func (g gathering) noteElement(start int) {
	for _, f := range g.fields {
		if len(g.elements) > 0 {
			f.text = append(f.text, ',')
		}
		f.text = g.match.AppendColumn(f.text, f.picks)
	}
	g.elements = append(g.elements, [2]int{start, len(g.seen())})
}

// NestedIn returns the input number of the table with many whose elements look a table up, or -1.
func (r *Reader) NestedIn(input int) int { return r.inputs[input].table.parent }

// level returns the table with many for each of whose elements an input has a record of its own, or -1
// if a row has just one record of the input.
func (p *plan) level(input int) int {
	switch t := p.inputs[input].table; {
	case t == nil:
		return -1
	case t.many != nil:
		return input
	default:
		return t.parent
	}
}

// outermost returns the table that a row looks up in order to get a nested one. Any other input is its own.
func (p *plan) outermost(input int) int {
	for t := p.inputs[input].table; t != nil && t.parent >= 0; t = p.inputs[input].table {
		input = t.parent
	}
	return input
}

// encloses reports whether the elements of level inner lie within those of level outer, or are the same.
func (p *plan) encloses(outer, inner int) bool {
	for inner != outer && inner >= 0 {
		inner = p.inputs[inner].table.parent
	}
	return inner == outer
}

// nest finds a table's parent, once its by is compiled.
func (p *plan) nest(input int) error {
	t, name := p.inputs[input].table, spec.Input(p.join, input).Name
	for _, by := range t.by {
		switch level := p.level(by.Picks[0].Source); {
		case p.encloses(t.parent, level):
			t.parent = level
		case !p.encloses(level, t.parent):
			return fmt.Errorf("%s would be looked up for each element of both %s and %s: name the fields of only one of them",
				name, spec.Input(p.join, t.parent).Name, spec.Input(p.join, level).Name)
		}
	}
	if t.quoted = jsonscan.AppendString(nil, name); t.parent >= 0 {
		parent := p.inputs[t.parent].table
		parent.nested = append(parent.nested, input)
	} else if t.many != nil {
		t.array = new(array)
	}
	return nil
}

// nestedError is for a nested table that is named as if a row had one record of it.
func (p *plan) nestedError(input int) error {
	name, parent := spec.Input(p.join, input).Name, spec.Input(p.join, p.inputs[input].table.parent).Name
	return fmt.Errorf("%s is looked up for each element of %s, and is a field of that element: select %[2]s, or compute a field such as map(%[2]s, .%[1]s)", name, parent)
}

// pickOfRow turns the pick of one record's field into what a row has of it. For a table with many, that
// is the array of the elements, or of the field of each.
func (p *plan) pickOfRow(of Pick) (Pick, error) {
	if of.OfRow() || p.level(of.Source) < 0 {
		return of, nil
	}
	t := p.inputs[of.Source].table
	if t.parent >= 0 {
		return of, p.nestedError(of.Source)
	}
	p.row.reads.inputs = append(p.row.reads.inputs, of.Source)
	whole := &t.array.whole
	if !of.Whole() {
		if inner := spec.InputIndex(p.join, of.path[0]); of.InBody() && slices.Contains(t.nested, inner) {
			return of, p.nestedError(inner)
		}
		f := &arrayField{picks: []Pick{of}}
		t.array.fields, whole = append(t.array.fields, f), &f.whole
	}
	return Pick{field: field{origin: fromRow}, Source: of.Source, places: places{whole}}, nil
}

// bindArray binds a name in an expression whose first part is a table with many, or a nested table.
func (s rowScope) bindArray(input int, path []string) (expr.Binding, error) {
	t := s.inputs[input].table
	if t.parent >= 0 {
		return expr.Binding{}, s.nestedError(input)
	}
	s.row.reads.inputs = append(s.row.reads.inputs, input)
	s.pick(input, field{origin: wholeRecord}) // since the expression's value may have whole elements
	for inner, held := range s.held {
		if s.outermost(inner) == input && len(held.computed) > 0 {
			held.computedAsked, t.array.twice = true, true
		}
	}
	return expr.Binding{
		Get: s.oncePerRow(t.array.value), Rest: path[1:], Collected: true, ReadTime: s.held[input].readTime,
		OnElementField: func(path []string) { s.noteElementField(input, path) },
		NoTime:         path[0] + " has many records: read the field, as in map(" + path[0] + ", time(.at))",
	}, nil
}

// noteElementField notes that an expression reads a field of a table's elements, so that a
// misspelt one can be told of, and one that the table does not keep refused.
func (s rowScope) noteElementField(input int, path []string) {
	if len(path) == 0 {
		return
	}
	t := s.inputs[input].table
	if inner := spec.InputIndex(s.join, path[0]); slices.Contains(t.nested, inner) {
		s.noteElementField(inner, path[1:])
		return
	}
	recordScope{s.held[input]}.bind(bodyField(path...))
	t.unkept = cmp.Or(t.unkept, s.checkKept(input, bodyField(path...)))
}

// checkElementFields refuses an expression that reads, in the elements of an array, a field that their table
// does not keep. It comes after the join's expressions.
func (p *plan) checkElementFields() *spec.Error {
	for i, input := range p.inputs {
		if input.table != nil && input.table.unkept != nil {
			return spec.Mistake(spec.InputPath(p.join, i)+".fields", input.table.unkept.Error())
		}
	}
	return nil
}

package record

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func (p *plan) compileColumns() *spec.Error {
	if len(p.join.Select) == 0 {
		if bad := p.addDefaultColumns(); bad != nil {
			return bad
		}
		for _, name := range p.row.computed.names() {
			p.addColumn(p.computedColumn(bodyField(name)))
		}
	}
	taken := map[string]bool{}
	for i, entry := range p.join.Select {
		c, err := p.compileColumn(entry)
		if err == nil && !c.Flat && taken[c.name] {
			err = fmt.Errorf(`the row already has a field %q: add "as NAME" to one of them`, c.name)
		}
		if err != nil {
			return spec.Mistake("select."+strconv.Itoa(i), fmt.Sprintf("select %q: %v", spec.Shorten(entry), err))
		}
		taken[c.name] = taken[c.name] || !c.Flat
		p.addColumn(c)
	}
	return nil
}

// addDefaultColumns adds what a row has before its computed fields, in a join without select.
func (p *plan) addDefaultColumns() *spec.Error {
	if w := p.windowPlan(); w != nil {
		return w.defaultColumns()
	}
	for input, name := range spec.InputNames(p.join) {
		if p.outermost(input) == input {
			whole, _ := p.pickOfRow(p.pick(input, field{origin: wholeRecord})) // only a nested table gives an error
			p.addColumn(Column{name: name, Picks: []Pick{whole}})
		}
	}
	return nil
}

func (p *plan) addColumn(c Column) {
	c.Prefix = append(jsonscan.AppendString([]byte{','}, c.name), ':')
	p.columns = append(p.columns, c)
	p.columns[0].Prefix[0] = '{'
}

func (p *plan) compileColumn(entry string) (Column, error) {
	text, alias, aliased := cutUnescaped(entry, " as ")
	if p.namesTable(trimUnescaped(text)) {
		text = trimUnescaped(text) + ":*"
	}
	c, err := p.compileField(text, len(p.inputs))
	if err != nil {
		return c, err
	}
	if c.Flat = trimUnescaped(alias) == "*"; c.Flat {
		return c, p.checkFlat(c)
	}
	if c.Picks[0], err = p.pickOfRow(c.Picks[0]); err != nil {
		return c, err
	}
	if c.Picks = p.windowPlan().listed(c.Picks); aliased {
		c.name = unescape(trimUnescaped(alias))
	}
	if c.name == "" {
		return c, errors.New(`"as" needs a name after it`)
	}
	return c, nil
}

// namesTable reports whether an entry of select stands for a whole table, and not for a field of that name. That is so
// for a table with many or a nested one, and for any table of a view that is not named like a part of the key.
func (p *plan) namesTable(entry string) bool {
	input := spec.InputIndex(p.join, entry)
	return input >= 0 && (p.level(input) >= 0 || spec.FormOf(p.join) == spec.FormView && !slices.Contains(spec.RowKey(p.join), entry))
}

// keyed returns how many of the first inputs have the join's key: the sources, or a view's first table.
func (p *plan) keyed() int { return max(len(p.join.Sources), 1) }

// compileField compiles a field, written as in select. The parameter inputs is how many of the
// join's inputs, counted from the first, the field may come from.
func (p *plan) compileField(text string, inputs int) (Column, error) {
	if text = trimUnescaped(text); text == "$window" || strings.HasPrefix(text, "$window.") {
		return p.windowColumn(text)
	}
	input := -1
	if name, rest, qualified := cutUnescaped(text, ":"); qualified {
		switch input, text = spec.InputIndex(p.join, name), trimUnescaped(rest); {
		case input < 0:
			return Column{}, fmt.Errorf("there is no source %q: %s", spec.Shorten(name), spec.Suggest(name, spec.InputNames(p.join)[:inputs]))
		case input >= inputs:
			return Column{}, fmt.Errorf("%s is not looked up yet here: a table can go only by those above it", name)
		}
	}
	f, err := parseField(text)
	if err != nil {
		return Column{}, err
	}

	if w := p.windowPlan(); w != nil && (input >= 0 || p.row.computed.find(f) == nil) {
		if c, isKey := w.keyColumn(input, f); isKey {
			return c, nil
		}
	}
	c := Column{name: f.name, Picks: make([]Pick, 1)}
	switch {
	case text == "*" && input < 0:
		return c, errors.New("* needs a source, as in " + spec.Input(p.join, 0).Name + ":*")
	case text == "*":
		c.name, c.Picks[0] = spec.Input(p.join, input).Name, p.pick(input, field{origin: wholeRecord})
	case input >= 0:
		c.Picks[0], err = p.pickFrom(input, f)
	case p.row.computed.find(f) != nil:
		c = p.computedColumn(f)
	default:
		c.Picks, err = p.pickBare(f, inputs)
	}
	return c, err
}

func (p *plan) computedColumn(f field) Column {
	l, _ := p.row.lookup(f)
	return Column{name: f.name, Picks: []Pick{{field: field{origin: fromRow}, places: l.places}}}
}

// pickBare returns the picks for a field that is written without an input's name: one for each
// input that the field may come from.
func (p *plan) pickBare(f field, inputs int) (picks []Pick, err error) {
	sources := p.keyed()
	if part := p.keyPart(f); part >= 0 {
		for source := range sources {
			picks = append(picks, p.pick(source, p.inputs[source].key[part].field))
		}
		return picks, nil
	}
	var declaring, open []int
	for input, own := range p.inputs[:inputs] {
		if p.level(input) >= 0 {
			continue
		}
		if own.declares(f) {
			declaring = append(declaring, input)
		} else if f.origin == fromBody && len(own.declared) == 0 || f.origin != fromBody && input < sources {
			open = append(open, input)
		}
	}
	switch {
	case len(declaring) > 1:
		a, b := spec.Input(p.join, declaring[0]).Name, spec.Input(p.join, declaring[1]).Name
		return nil, fmt.Errorf("both %s and %s declare it: write %s:%s or %s:%s", a, b, a, f.name, b, f.name)
	case len(declaring) == 1:
		open = declaring
	case len(open) == 0:
		declared := p.row.computed.names()
		for input, own := range p.inputs[:inputs] {
			declared = slices.Concat(declared, spec.Input(p.join, input).Fields, own.computed.names())
		}
		slices.Sort(declared)
		return nil, fmt.Errorf("no source declares it, so add it to a source's fields, or %s", spec.Suggest(f.name, slices.Compact(declared)))
	}
	for _, input := range p.amongHolders(open, f) {
		picks = append(picks, p.pick(input, f))
	}
	return picks, nil
}

// keyPart returns which part of the key f names, or -1. f is written without an input's name. One
// source's own name for the key also counts, unless another source declares a field of that name.
func (p *plan) keyPart(f field) int {
	part := slices.IndexFunc(p.joinKey, f.equal)
	if part >= 0 {
		return part
	}
	for _, source := range p.inputs[:p.keyed()] {
		own := slices.IndexFunc(source.key, func(l lookup) bool { return l.equal(f) })
		if own < 0 && source.declares(f) {
			return -1
		}
		if part < 0 {
			part = own
		}
	}
	return part
}

func (p *inputPlan) declares(f field) bool {
	if p.declaredSet == nil {
		p.declaredSet = newFieldSet(p.declared)
	}
	return p.declaredSet.covers(f) || p.computed.find(f) != nil || p.each.makes(f)
}

// pickFrom returns the pick of a field of one input. It refuses a field that a table does not keep,
// which would be null in every row.
func (p *plan) pickFrom(input int, f field) (Pick, error) {
	if err := p.checkKept(input, f); err != nil {
		return Pick{}, err
	}
	return p.pick(input, f), nil
}

func (p *plan) checkKept(input int, f field) error {
	held := p.held[input]
	if held != p.inputs[input] && f.origin != fromStoredTime && !held.declares(f) && !slices.ContainsFunc(held.declared, f.covers) {
		t := spec.TableOf(p.join, input)
		return fmt.Errorf("table %s does not keep %q, so add it to its fields, or %s", t.Name, spec.Shorten(f.name), spec.Suggest(f.name, spec.Kept(t)))
	}
	return nil
}

func (p *plan) pick(input int, f field) Pick {
	held := p.held[input]
	if f.origin != fromBody {
		held.picked = append(held.picked, f)
		return Pick{field: f, Source: input}
	}
	path := strings.Join(f.path, partSeparator)
	span, selected := held.spans[path]
	if !selected {
		if held.spans == nil {
			held.spans = map[string]int{}
		}
		span, held.selected = len(held.selected), append(held.selected, held.lookup(f))
		held.spans[path] = span
		held.computedAsked = held.computedAsked || held.selected[span].computed != nil
	}
	return Pick{field: f, Source: input, Span: span, places: held.selected[span].places}
}

package record

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

func (p *plan) compileColumns(join *spec.Spec, joinKey []field) *spec.Error {
	entries := join.Select
	if len(entries) == 0 {
		for _, name := range join.SourceNames() {
			entries = append(entries, name+":*")
		}
	}
	for i, entry := range entries {
		c, err := p.compileColumn(join, joinKey, entry)
		if err == nil && slices.ContainsFunc(p.columns, func(other Column) bool { return other.name == c.name }) {
			err = fmt.Errorf(`the row already has a field %q: add "as NAME" to one of them`, c.name)
		}
		if err != nil {
			return spec.Mistake("select."+strconv.Itoa(i), fmt.Sprintf("select %q: %v", spec.Shorten(entry), err))
		}
		c.Prefix = append(jsonscan.AppendString([]byte{','}, c.name), ':')
		p.columns = append(p.columns, c)
	}
	p.columns[0].Prefix[0] = '{'
	return nil
}

func (p *plan) compileColumn(join *spec.Spec, joinKey []field, entry string) (Column, error) {
	text, alias, aliased := cutUnescaped(entry, " as ")
	text, alias = trimUnescaped(text), unescape(trimUnescaped(alias))
	source := -1
	if name, rest, qualified := cutUnescaped(text, ":"); qualified {
		if source, text = join.SourceIndex(name), trimUnescaped(rest); source < 0 {
			return Column{}, fmt.Errorf("there is no source %q: %s", spec.Shorten(name), spec.Suggest(name, join.SourceNames()))
		}
	}
	f, err := parseField(text)
	if err != nil {
		return Column{}, err
	}

	c := Column{name: f.name}
	switch {
	case text == "*" && source < 0:
		return c, errors.New("* needs a source, as in " + join.Sources[0].Name + ":*")
	case text == "*":
		c.name, c.Picks = join.Sources[source].Name, []Pick{p.pick(source, field{origin: wholeRecord})}
	case source >= 0:
		c.Picks = []Pick{p.pick(source, f)}
	default:
		if c.Picks, err = p.pickBare(join, joinKey, f); err != nil {
			return c, err
		}
	}
	if aliased {
		c.name = alias
	}
	if c.name == "" {
		return c, errors.New(`"as" needs a name after it`)
	}
	return c, nil
}

// pickBare finds the sources that a field written without one may come from.
func (p *plan) pickBare(join *spec.Spec, joinKey []field, f field) (picks []Pick, err error) {
	if part := p.keyPart(joinKey, f); part >= 0 {
		for source := range p.sources {
			picks = append(picks, p.pick(source, p.sources[source].key[part].field))
		}
		return picks, nil
	}
	var declaring, open []int
	var declared []string
	for source := range p.sources {
		if p.sources[source].declares(f) {
			declaring = append(declaring, source)
		} else if len(p.sources[source].declared) == 0 || f.origin != fromBody {
			open = append(open, source)
		}
		declared = append(declared, join.Sources[source].Fields...)
	}
	switch {
	case len(declaring) > 1:
		a, b := join.Sources[declaring[0]].Name, join.Sources[declaring[1]].Name
		return nil, fmt.Errorf("both %s and %s declare it: write %s:%s or %s:%s", a, b, a, f.name, b, f.name)
	case len(declaring) == 1:
		open = declaring
	case len(open) == 0:
		slices.Sort(declared)
		return nil, fmt.Errorf("no source declares it, so add it to a source's fields, or %s", spec.Suggest(f.name, slices.Compact(declared)))
	}
	for _, source := range open {
		picks = append(picks, p.pick(source, f))
	}
	return picks, nil
}

// keyPart returns which part of the key a bare field names, or -1. One source's
// own name for the key counts unless another declares a field of that name.
func (p *plan) keyPart(joinKey []field, f field) int {
	part := slices.IndexFunc(joinKey, f.equal)
	if part >= 0 {
		return part
	}
	for i := range p.sources {
		own := slices.IndexFunc(p.sources[i].key, func(l lookup) bool { return l.equal(f) })
		if own < 0 && p.sources[i].declares(f) {
			return -1
		}
		if part < 0 {
			part = own
		}
	}
	return part
}

func (p *sourcePlan) declares(f field) bool {
	return slices.ContainsFunc(p.declared, func(d field) bool { return d.covers(f) })
}

func (p *plan) pick(source int, f field) Pick {
	if f.origin != fromBody {
		return Pick{field: f, Source: source}
	}
	s := &p.sources[source]
	s.selected = append(s.selected, s.lookup(f))
	return Pick{f, source, len(s.selected) - 1}
}

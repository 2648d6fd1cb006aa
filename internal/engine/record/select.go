package record

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// column is one field of the row.
type column struct {
	name   string
	prefix []byte // the row's text up to the value: {"name": or ,"name":
	picks  []pick // the first that has a value gives it
}

// pick is a field of one source.
type pick struct {
	field
	source int
	span   int // for a body field, its place among the source's selected
}

func (p *plan) compileColumns(spec *Spec, joinKey []field) *Error {
	entries := spec.Select
	if len(entries) == 0 {
		for _, name := range spec.SourceNames() {
			entries = append(entries, name+":*")
		}
	}
	for i, entry := range entries {
		c, err := p.compileColumn(spec, joinKey, entry)
		if err == nil && slices.ContainsFunc(p.columns, func(other column) bool { return other.name == c.name }) {
			err = fmt.Errorf(`the row already has a field %q: add "as NAME" to one of them`, c.name)
		}
		if err != nil {
			return mistake("select."+strconv.Itoa(i), fmt.Sprintf("select %q: %v", shorten(entry), err))
		}
		c.prefix = append(appendString([]byte{','}, c.name), ':')
		p.columns = append(p.columns, c)
	}
	p.columns[0].prefix[0] = '{'
	return nil
}

func (p *plan) compileColumn(spec *Spec, joinKey []field, entry string) (column, error) {
	text, alias, aliased := cutUnescaped(entry, " as ")
	text, alias = trimUnescaped(text), unescape(trimUnescaped(alias))
	source := -1
	if name, rest, qualified := cutUnescaped(text, ":"); qualified {
		if source, text = spec.SourceIndex(name), trimUnescaped(rest); source < 0 {
			return column{}, fmt.Errorf("there is no source %q: %s", shorten(name), suggest(name, spec.SourceNames()))
		}
	}
	f, err := parseField(text)
	if err != nil {
		return column{}, err
	}

	c := column{name: f.name}
	switch {
	case text == "*" && source < 0:
		return c, errors.New("* needs a source, as in " + spec.Sources[0].Name + ":*")
	case text == "*":
		c.name, c.picks = spec.Sources[source].Name, []pick{p.pick(source, field{origin: wholeRecord})}
	case source >= 0:
		c.picks = []pick{p.pick(source, f)}
	default:
		if c.picks, err = p.pickBare(spec, joinKey, f); err != nil {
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
func (p *plan) pickBare(spec *Spec, joinKey []field, f field) (picks []pick, err error) {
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
		declared = append(declared, spec.Sources[source].Fields...)
	}
	switch {
	case len(declaring) > 1:
		a, b := spec.Sources[declaring[0]].Name, spec.Sources[declaring[1]].Name
		return nil, fmt.Errorf("both %s and %s declare it: write %s:%s or %s:%s", a, b, a, f.name, b, f.name)
	case len(declaring) == 1:
		open = declaring
	case len(open) == 0:
		slices.Sort(declared)
		return nil, fmt.Errorf("no source declares it, so add it to a source's fields, or %s", suggest(f.name, slices.Compact(declared)))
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

func (p *plan) pick(source int, f field) pick {
	if f.origin != fromBody {
		return pick{field: f, source: source}
	}
	s := &p.sources[source]
	s.selected = append(s.selected, s.lookup(f))
	return pick{f, source, len(s.selected) - 1}
}

package record

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// projection builds an object from some fields of the record last scanned. A dotted name, such as
// a.b, becomes a nested object.
type projection struct {
	name    string
	prefix  []byte  // "name":
	value   *lookup // nil for an object of members
	members []*projection

	text []byte
}

func project(from *inputPlan, fields []field) *projection {
	root := new(projection)
	for _, f := range fields {
		if f.origin != fromBody {
			continue
		}
		at := root
		for _, name := range f.path {
			at = at.member(name)
		}
		at.value = new(from.lookup(f))
	}
	return root
}

func (p *projection) member(name string) *projection {
	if i := slices.IndexFunc(p.members, func(m *projection) bool { return m.name == name }); i >= 0 {
		return p.members[i]
	}
	p.members = append(p.members, &projection{name: name, prefix: append(jsonscan.AppendString(nil, name), ':')})
	return p.members[len(p.members)-1]
}

// object returns the projected object, which is valid until the next call.
func (p *projection) object() []byte {
	var found bool
	if p.text, found = p.appendTo(p.text[:0]); !found {
		p.text = append(p.text[:0], "{}"...)
	}
	return p.text
}

// appendTo appends the projection, without the fields that the record lacks. It reports whether the
// record had any of the fields.
func (p *projection) appendTo(dst []byte) (_ []byte, found bool) {
	if p.value != nil {
		value := p.value.found()
		return append(dst, value...), value != nil
	}
	separator := byte('{')
	for _, m := range p.members {
		if with, has := m.appendTo(append(append(dst, separator), m.prefix...)); has {
			dst, separator, found = with, ',', true
		}
	}
	return append(dst, '}'), found
}

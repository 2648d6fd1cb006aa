package record

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// projection makes an object of some fields of the record last scanned, nested as their names say.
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

// object returns one that is valid until the next call.
func (p *projection) object() []byte {
	var found bool
	if p.text, found = p.appendTo(p.text[:0]); !found {
		p.text = append(p.text[:0], "{}"...)
	}
	return p.text
}

// appendTo leaves out what the record lacks, and reports whether it has anything.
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

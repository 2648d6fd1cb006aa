package record

import "slices"

// MessageField is a field that is read from a record's message, not its body. With
// neither Header nor Token, it is $time.
type MessageField struct {
	Name   string
	Header string
	Token  int // of the subject, from 1
	InKey  bool
	// InBody says that the join also reads a field of this name in the body.
	InBody bool
}

// MessageFields returns those that the join uses for a source.
func (r *Reader) MessageFields(source int) (fields []MessageField) {
	p := &r.sources[source]
	inBody, _ := p.bodyNames()
	add := func(f field, inKey bool) {
		if f.origin != fromBody && f.origin != wholeRecord && !slices.ContainsFunc(fields, func(m MessageField) bool { return m.Name == f.name }) {
			fields = append(fields, MessageField{Name: f.name, Header: f.header, Token: f.token, InKey: inKey, InBody: slices.Contains(inBody, f.name)})
		}
	}
	for _, l := range p.key {
		add(l.field, true)
	}
	if p.time != nil {
		add(p.time.field, false)
	}
	for _, c := range r.columns {
		for _, pick := range c.Picks {
			if pick.Source == source {
				add(pick.field, false)
			}
		}
	}
	return fields
}

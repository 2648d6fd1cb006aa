package record

import "github.com/jetjoin/jetjoin/internal/parse/jsonscan"

// AppendOfMessage appends the JSON value of a field that is outside a record's body, if the record has it.
func (p *Pick) AppendOfMessage(dst []byte, rec *Record) (_ []byte, found bool) {
	if p.InEvent() {
		value := p.EventValue(rec)
		return append(dst, value...), value != nil
	}
	text, found := p.Metadata(rec)
	if found {
		dst = jsonscan.AppendString(dst, string(text))
	}
	return dst, found
}

package join

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// maxNesting is how deep a record's objects and arrays may go.
const maxNesting = 100

// scanner checks a record and finds the watched fields in one pass, copying
// nothing.
type scanner struct{ root place }

// place is a position in a record that some field may be at.
type place struct {
	name     string
	value    []byte // what the last scan found here, or nil
	seen     bool   // whether any scan has
	children []*place
	decoder  jx.Decoder
}

// watch returns the places that a dotted path may mean, best first: at each
// level, the rest of the path as one literal name wins over going deeper.
func (s *scanner) watch(path []string) (places []*place) {
	at := &s.root
	for i, segment := range path {
		places = append(places, at.child(strings.Join(path[i:], ".")))
		at = at.child(segment)
	}
	return places
}

func (p *place) child(name string) *place {
	for _, child := range p.children {
		if child.name == name {
			return child
		}
	}
	child := &place{name: name}
	p.children = append(p.children, child)
	return child
}

// scan fills the places from data, which has no space around it.
func (s *scanner) scan(data []byte) error {
	s.root.forget()
	if tooDeep(data) {
		return fmt.Errorf("the record is nested more than %d levels deep", maxNesting)
	}
	if !utf8.Valid(data) {
		return errors.New("the record is not UTF-8")
	}
	// Skip gives io.EOF itself only when nothing follows the object.
	if s.root.enter(data) != nil || s.root.decoder.Skip() != io.EOF { //nolint:errorlint // a wrapped one is a cut-off value
		return whyNotAnObject(data)
	}
	return nil
}

func (p *place) enter(object []byte) error {
	p.decoder.ResetBytes(object)
	return p.decoder.ObjBytes(func(d *jx.Decoder, name []byte) error {
		for _, child := range p.children {
			if child.name == string(name) {
				return child.take(d)
			}
		}
		return d.Skip()
	})
}

func (p *place) take(d *jx.Decoder) (err error) {
	if p.value != nil { // of a name given twice, the last counts
		p.forget()
	}
	if p.value, err = d.Raw(); err != nil {
		return err
	}
	p.seen = true
	if len(p.children) > 0 && p.value[0] == '{' {
		return p.enter(p.value)
	}
	return nil
}

// forget clears what was found inside p.
func (p *place) forget() {
	for _, child := range p.children {
		child.value = nil
		child.forget()
	}
}

func tooDeep(data []byte) bool {
	if len(data) <= 2*maxNesting || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxNesting {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= maxNesting; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting
}

// whyNotAnObject words the fault with the standard library, whose messages are
// the clearer.
func whyNotAnObject(data []byte) error {
	if len(data) == 0 {
		return errors.New("the record is empty")
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("the record is not JSON: %w", err)
	}
	return errors.New("the record is JSON but not an object")
}

func appendString(dst []byte, text string) []byte {
	w := jx.Writer{Buf: dst}
	w.Str(strings.ToValidUTF8(text, "\uFFFD"))
	return w.Buf
}

// appendText appends the decoded text of a valid JSON string.
func appendText(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted[1:len(quoted)-1]...)
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // the scan has checked it
	return append(dst, text...)
}

// Package jsonscan checks JSON and finds fields in it, in one pass.
package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// MaxNesting is how deep a record's objects and arrays may go.
const MaxNesting = 100

// Scanner checks a record and finds the watched fields in one pass, copying
// nothing.
type Scanner struct {
	root    Place
	compact bytes.Buffer
	lexer
}

// Place is a position in a record that some field may be at.
type Place struct {
	name     string
	Value    []byte // what the last scan found here, or nil
	Seen     bool   // whether any scan has
	children []*Place
}

// Watch returns the places that a dotted path may mean, best first: at each
// level, the rest of the path as one literal name wins over going deeper.
func (s *Scanner) Watch(path []string) (places []*Place) {
	at := &s.root
	for i, segment := range path {
		places = append(places, at.child(strings.Join(path[i:], ".")))
		at = at.child(segment)
	}
	return places
}

func (p *Place) child(name string) *Place {
	for _, child := range p.children {
		if child.name == name {
			return child
		}
	}
	child := &Place{name: name}
	p.children = append(p.children, child)
	return child
}

// Scan fills the places from a record. It returns the text that they point
// into, which is on one line because a row may be one line of many.
func (s *Scanner) Scan(data []byte) ([]byte, error) {
	s.lexer = lexer{data: data}
	start, end := s.space(0), malformed
	if s.at(start) == '{' {
		end = s.object(start, &s.root, 1)
	}
	switch broken := s.lineBreak; {
	case s.tooDeep:
		return nil, fmt.Errorf("the record is nested more than %d levels deep", MaxNesting)
	case (s.wide || end == malformed) && !utf8.Valid(data):
		return nil, errors.New("the record is not UTF-8")
	case end == malformed || s.space(end) != len(data):
		return nil, whyNotAnObject(data)
	case broken:
		s.compact.Reset()
		if err := json.Compact(&s.compact, data); err != nil {
			return nil, err
		}
		return s.Scan(s.compact.Bytes())
	}
	return data[start:end], nil
}

// ScanIfObject is Scan for any value on one line. In another than an object it finds nothing.
func (s *Scanner) ScanIfObject(value []byte) {
	if s.lexer = (lexer{data: value}); s.at(0) != '{' || s.object(0, &s.root, 1) == malformed {
		s.root.forget()
	}
}

// object passes the object that starts at i, and fills the places inside p.
func (s *Scanner) object(i int, p *Place, depth int) int {
	p.forget() // of a name given twice, the last counts
	if i = s.space(i + 1); s.at(i) == '}' {
		return i + 1
	}
	for s.at(i) == '"' {
		s.escaped = false
		end := s.text(i)
		if end == malformed {
			break
		}
		child := p.find(s.data[i:end], s.escaped)
		if i = s.space(end); s.at(i) != ':' {
			break
		}
		start := s.space(i + 1)
		if end = s.value(start, child, depth); end == malformed {
			break
		}
		if child != nil {
			child.Value, child.Seen = s.data[start:end], true
		}
		if i = s.space(end); s.at(i) == '}' {
			return i + 1
		} else if s.at(i) != ',' {
			break
		}
		i = s.space(i + 1)
	}
	return malformed
}

func (s *Scanner) array(i, depth int) int {
	if i = s.space(i + 1); s.at(i) == ']' {
		return i + 1
	}
	for {
		end := s.value(i, nil, depth)
		if end == malformed {
			return malformed
		}
		if i = s.space(end); s.at(i) == ']' {
			return i + 1
		} else if s.at(i) != ',' {
			return malformed
		}
		i = s.space(i + 1)
	}
}

// value passes any value. Its place is nil if no field is at it or inside it.
func (s *Scanner) value(i int, p *Place, depth int) int {
	c := s.at(i)
	if c != '{' {
		p.forget()
	}
	switch c {
	case '"':
		return s.text(i)
	case '{', '[':
		if depth == MaxNesting {
			s.tooDeep = true
			return malformed
		} else if c == '[' {
			return s.array(i, depth+1)
		}
		return s.object(i, p, depth+1)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	default:
		return s.number(i)
	}
}

// find returns the place in p that a JSON string names, or nil.
func (p *Place) find(quoted []byte, escaped bool) *Place {
	if p == nil {
		return nil
	}
	name := quoted[1 : len(quoted)-1]
	if escaped {
		name = AppendText(nil, quoted)
	}
	for _, child := range p.children {
		// Names of one length mostly differ at once, which spares a call.
		if len(child.name) == len(name) && (len(name) == 0 || child.name[0] == name[0] && child.name == string(name)) {
			return child
		}
	}
	return nil
}

// forget clears what was found inside p, which may be nil.
func (p *Place) forget() {
	if p != nil && len(p.children) > 0 {
		p.forgetChildren()
	}
}

func (p *Place) forgetChildren() {
	for _, child := range p.children {
		child.Value = nil
		child.forget()
	}
}

// whyNotAnObject words the fault with the standard library, whose messages are
// the clearer.
func whyNotAnObject(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the record is empty")
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("the record is not JSON: %w", err)
	}
	return errors.New("the record is JSON but not an object")
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	w := jx.Writer{Buf: dst}
	w.Str(strings.ToValidUTF8(text, "\uFFFD"))
	return w.Buf
}

// AppendText appends the decoded text of a valid JSON string.
func AppendText(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted[1:len(quoted)-1]...)
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // the scan has checked it
	return append(dst, text...)
}

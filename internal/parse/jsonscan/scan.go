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
	plain    bool   // Value is a string of ASCII without escapes, or nothing but digits
	children []*Place
	byName   map[string]*Place // the children, once there are too many to search
	leads    []lead            // the leads of the last object that was scanned here
}

// PlainText returns the text of Value without a copy, if the scan found that Value needs no
// decoding: it is an ASCII string without escapes, or a whole number. Otherwise the result is
// empty.
func (p *Place) PlainText() []byte {
	switch {
	case !p.plain || p.Value == nil:
		return nil
	case p.Value[0] == '"':
		return p.Value[1 : len(p.Value)-1]
	case len(p.Value) > MaxNumberLength:
		return nil
	}
	return p.Value
}

// Watch makes later scans look for a dotted path, and returns the places that the path may mean, in
// order of preference. For a.b, a member named "a.b" is preferred to a member b inside a, and
// likewise at each deeper level.
func (s *Scanner) Watch(path []string) (places []*Place) {
	at := &s.root
	for i, segment := range path {
		places = append(places, at.child(strings.Join(path[i:], ".")))
		at = at.child(segment)
	}
	return places
}

// mostSearched is how many children a place may have before a map finds them faster than a search.
const mostSearched = 32

func (p *Place) child(name string) *Place {
	child := p.named([]byte(name))
	if child != nil {
		return child
	}
	child = &Place{name: name}
	if p.children, p.leads = append(p.children, child), nil; len(p.children) > mostSearched {
		if p.byName == nil {
			p.byName = map[string]*Place{}
		}
		for _, added := range p.children[len(p.byName):] {
			p.byName[added.name] = added
		}
	}
	return child
}

// Scan fills the places from a record. It returns the text that they point
// into, which is on one line because a row may be one line of many.
func (s *Scanner) Scan(data []byte) ([]byte, error) {
	s.begin(data)
	start, end := s.space(0), malformed
	if s.at(start) == '{' {
		end = s.object(start, &s.root, 1)
	}
	switch broken := s.lineBreak; {
	case s.tooDeep:
		return nil, fmt.Errorf("the record is nested more than %d levels deep", MaxNesting)
	case (s.wide || end == malformed) && !utf8.Valid(data):
		return nil, errors.New("the record is not UTF-8")
	case end != len(data) && (end == malformed || s.space(end) != len(data)):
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

// ScanIfObject is like Scan, for any JSON value on one line. If the value is not an object, no
// field is found.
func (s *Scanner) ScanIfObject(value []byte) {
	if s.begin(value); s.at(0) != '{' || s.object(0, &s.root, 1) == malformed {
		s.root.forgetChildren()
	}
}

// object passes the object that starts at i, and fills the places inside p, which may be nil.
func (s *Scanner) object(i int, p *Place, depth int) int {
	data, leads := s.data, []lead(nil)
	if p != nil {
		p.forgetChildren() // of a name given twice, the last counts
		leads = p.leads
	}
	for n := 0; ; n++ {
		var child *Place
		l := &noLead
		if n < len(leads) {
			l = &leads[n]
		}
		switch {
		case l.isAt(data, i) && (l.size <= 8 || l.endsAt(data, i+l.size) && (l.size <= 16 || l.fills(data, i))):
			i, child = i+l.size, l.child
		case n > 0 && i < len(data) && data[i] == '}':
			return i + 1
		default:
			var last bool
			if i, child, last = s.lead(i, p, n); last {
				return i
			}
		}

		// Most values are plain text or whole numbers, which take the shortest way.
		var end int
		start, plain := i, false
		if i >= len(data) {
			return malformed
		} else if c := data[i]; c == '"' {
			if i = plainEnd(data, i+1); i < len(data) && data[i] == '"' {
				end, plain = i+1, true
			} else {
				end = s.textFrom(i)
			}
		} else if c-'1' < 9 {
			end = digitsEnd(data, i+1)
			if plain = end < len(data) && (data[end] == ',' || data[end] == '}'); !plain {
				end = s.number(start)
			}
		} else {
			start = s.space(i)
			end = s.value(start, child, depth)
		}
		if end == malformed {
			return malformed
		}
		if i = end; child != nil {
			if child.Value, child.Seen, child.plain = data[start:end], true, plain; len(child.children) > 0 && data[start] != '{' {
				child.forgetChildren()
			}
		}
	}
}

// lead scans the nth [lead] of an object, and returns the lead's end and the place of the member
// that it names. If the object has no further member, last is true and the offset is the end of the
// object.
func (s *Scanner) lead(start int, p *Place, n int) (_ int, child *Place, last bool) {
	i := s.space(start)
	switch c := s.at(i); {
	case n == 0:
		if i = s.space(i + 1); s.at(i) == '}' {
			return i + 1, nil, true
		}
	case c == ',':
		i = s.space(i + 1)
	case c == '}':
		return i + 1, nil, true
	default:
		return malformed, nil, true
	}
	if s.at(i) != '"' {
		return malformed, nil, true
	}
	end := plainEnd(s.data, i+1)
	plain := s.at(end) == '"'
	if plain {
		end++
	} else if end = s.textFrom(end); end == malformed {
		return malformed, nil, true
	}
	child = p.find(s.data[i:end], plain)
	if i = s.space(end); s.at(i) != ':' {
		return malformed, nil, true
	}
	if i = s.space(i + 1); p != nil && plain && !s.lineBreak {
		p.remember(n, s.data[start:i], child)
	}
	return i, child, false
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
	switch c := s.at(i); c {
	case '"':
		return s.textFrom(i + 1)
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
func (p *Place) find(quoted []byte, plain bool) *Place {
	if p == nil {
		return nil
	}
	name := quoted[1 : len(quoted)-1]
	if !plain && bytes.IndexByte(name, '\\') >= 0 {
		name = AppendText(nil, quoted)
	}
	return p.named(name)
}

// named returns the place in p that has a name, or nil.
func (p *Place) named(name []byte) *Place {
	if p.byName != nil {
		return p.byName[string(name)]
	}
	for _, child := range p.children {
		// Names of equal length mostly differ in their first byte, so testing that byte saves a
		// call.
		if len(child.name) == len(name) && (len(name) == 0 || child.name[0] == name[0] && child.name == string(name)) {
			return child
		}
	}
	return nil
}

// forgetChildren clears what was found inside p.
func (p *Place) forgetChildren() {
	for _, child := range p.children {
		if child.Value = nil; len(child.children) > 0 {
			child.forgetChildren()
		}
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

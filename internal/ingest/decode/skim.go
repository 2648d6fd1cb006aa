package decode

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// Skim searches a JSON file for the members whose names end in word, which must be plain ASCII. It
// looks at any depth and in bad lines too, and is several times faster than reading the records. It
// calls visit with the text of each value that is not null, in order, as far as the file can be
// read.
//
// Skim returns false if visit returns false, or if it meets something that only a full reading can
// interpret.
func Skim(r io.Reader, encoding, word string, visit func(text []byte) bool) bool {
	in, err := unwrap(r, Options{Encoding: encoding})
	if err != nil {
		return false
	}
	s := skimmer{ending: []byte(word + `"`), visit: visit}
	for len(in.data) > 0 || in.more() {
		// The text is cut after a brace. If that brace is inside a member's value, skim finds an
		// unclosed string.
		n := bytes.LastIndexByte(in.data, '}') + 1
		if n == 0 && !in.more() {
			return in.err != nil
		}
		if !s.skim(in.data[:n]) {
			return false
		}
		in.data = in.data[n:]
	}
	return true
}

type skimmer struct {
	ending []byte // the word that a name must end in, with the closing quote
	visit  func([]byte) bool
	number []byte
}

// skim searches one piece of the file, which must be empty or end in a brace. Its result is as for
// [Skim].
func (s *skimmer) skim(text []byte) bool {
	if escapesASCII(text) {
		return false
	}
	for {
		i := bytes.Index(text, s.ending)
		if i < 0 {
			return true
		}
		if text = skipSpace(text[i+len(s.ending):]); text[0] == ':' && !s.value(skipSpace(text[1:])) {
			return false
		}
	}
}

// value calls visit with the JSON value that text starts with. Its result is as for [Skim].
func (s *skimmer) value(text []byte) bool {
	switch text[0] {
	case 'n':
		return true
	case '"':
		value, _, closed := bytes.Cut(text[1:], []byte{'"'})
		return closed && jsonscan.IsPlain(value) && s.visit(value)
	}
	digits := jsonscan.LeadingDigits(text)
	end := digits
	for inNumber[text[end]] {
		end++
	}
	if end == digits {
		return end > 0 && s.visit(text[:end])
	}
	ok := json.Valid(text[:end])
	if ok {
		s.number, ok = jsonscan.AppendDecimal(s.number[:0], text[:end])
	}
	return ok && s.visit(s.number)
}

var inNumber = setOf("0123456789+-.eE")

func skipSpace(text []byte) []byte {
	for whitespace[text[0]] {
		text = text[1:]
	}
	return text
}

// escapesASCII reports whether text has a \u escape of an ASCII character, which could hide a name
// from a search.
func escapesASCII(text []byte) bool {
	for found := true; found; {
		if _, text, found = bytes.Cut(text, []byte(`\u00`)); found && '2' <= text[0] && text[0] <= '7' {
			return true
		}
	}
	return false
}

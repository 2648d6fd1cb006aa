package decode

import (
	"fmt"
	"strings"
)

// A cellType is what a column's cells become in JSON.
type cellType uint8

const (
	stringType cellType = iota
	numberType
	boolType
)

func parseCellType(name string) (cellType, error) {
	switch name {
	case "", "text":
		return stringType, nil
	case "number":
		return numberType, nil
	case "bool":
		return boolType, nil
	}
	return 0, fmt.Errorf("%s is not a type: use number, bool or text", quote(name))
}

var needsEscape = func() *byteSet {
	set := setOf(`"\`)
	for c := range ' ' {
		set[c] = true
	}
	return set
}()

// appendString appends c as a JSON string. Any line end becomes a line feed, so
// that a value does not depend on the system that saved it.
func appendString(dst []byte, c cell) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	text, done := c.text, 0
	for i := 0; i < len(text); i++ {
		b := text[i]
		if !needsEscape[b] {
			continue
		}
		dst = append(dst, text[done:i]...)
		escaped := b == '\\' && c.quoting == backslashed && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\')
		if escaped {
			b = text[i+1]
		}
		switch b {
		case '"', '\\':
			dst = append(dst, '\\', b)
		case '\r', '\n':
			dst = append(dst, `\n`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&0xF])
		}
		if escaped || b == '"' && c.quoting != unquoted || b == '\r' && i+1 < len(text) && text[i+1] == '\n' {
			i++
		}
		done = i + 1
	}
	return append(append(dst, text[done:]...), '"')
}

// booleans has the spellings of programs, of people, and of Excel in German,
// French, Spanish, Portuguese, Italian and Dutch.
var booleans = [][2]string{
	{"true", "false"}, {"1", "0"}, {"t", "f"}, {"yes", "no"}, {"y", "n"},
	{"wahr", "falsch"}, {"vrai", "faux"}, {"verdadero", "falso"}, {"verdadeiro", "falso"},
	{"vero", "falso"}, {"waar", "onwaar"},
}

func appendBool(dst, text []byte) ([]byte, error) {
	for _, pair := range booleans {
		switch {
		case strings.EqualFold(string(text), pair[0]):
			return append(dst, "true"...), nil
		case strings.EqualFold(string(text), pair[1]):
			return append(dst, "false"...), nil
		}
	}
	return nil, fmt.Errorf("%s is not true or false: if it means null, list it in `nulls`", quote(text))
}

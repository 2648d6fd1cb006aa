package record

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// origin is the part of a message that a field is read from.
type origin uint8

const (
	fromBody origin = iota
	fromHeader
	fromSubject
	fromStoredTime
	fromBucketKey
	wholeRecord
	fromRow   // computed by the join
	fromEvent // $op or $source.NAME
)

// field is a parsed field name.
type field struct {
	origin origin
	name   string   // as written, less its backslashes
	path   []string // fromBody: the name cut at its dots
	header string   // fromHeader
	token  int      // fromSubject, counted from 1
	// inSource is the NAME of $source.NAME. It is empty for $op.
	inSource string
}

func parseField(text string) (field, error) {
	var f field
	for rest, more := text, true; more; {
		var segment string
		segment, rest, more = cutUnescaped(rest, ".")
		f.path = append(f.path, unescape(segment))
	}
	f.name = strings.Join(f.path, ".")
	switch {
	case f.name == "":
		return f, errors.New("a field name is empty")
	case len(f.path) > jsonscan.MaxNesting:
		return f, fmt.Errorf("%q is deeper than the %d levels a record may have", spec.Shorten(text), jsonscan.MaxNesting)
	case text[0] != '$':
		return f, nil
	}

	kind, argument, _ := strings.Cut(f.name, ".")
	token, _ := strconv.Atoi(argument)
	switch {
	case f.name == "$time":
		f.origin = fromStoredTime
	case f.name == spec.BucketKey:
		f.origin = fromBucketKey
	case kind == "$header" && argument != "":
		f.origin, f.header = fromHeader, argument
	case f.name == "$op":
		f.origin = fromEvent
	case kind == "$source" && argument != "":
		f.origin, f.inSource = fromEvent, argument
	case kind == "$subject" && token >= 1:
		f.origin, f.token = fromSubject, token
	default:
		return f, fmt.Errorf(`%q is none of $header.NAME, $subject.N (from 1), $key, $time, $op and $source.NAME: for a field of that name write \%s`,
			spec.Shorten(text), spec.Shorten(text))
	}
	return f, nil
}

// bodyField returns the field at a path, whatever its names hold.
func bodyField(path ...string) field { return field{name: strings.Join(path, "."), path: path} }

func (f field) inMessage() bool { return f.origin != fromBody && f.origin < wholeRecord }

func (f field) equal(g field) bool { return f.origin == g.origin && f.name == g.name }

// covers reports whether g is f or lies inside it.
func (f field) covers(g field) bool {
	return f.equal(g) || f.origin == fromBody && g.origin == fromBody &&
		len(f.path) < len(g.path) && slices.Equal(f.path, g.path[:len(f.path)])
}

// cutUnescaped is strings.Cut that passes over what follows a backslash.
func cutUnescaped(text, separator string) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.HasPrefix(text[i:], separator) {
			return text[:i], text[i+len(separator):], true
		}
	}
	return text, "", false
}

// trimUnescaped takes the spaces off both ends, but for one after a backslash.
func trimUnescaped(text string) string {
	text = strings.TrimLeft(text, " ")
	end := 0
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
			end = min(i+1, len(text))
		} else if text[i] != ' ' {
			end = i + 1
		}
	}
	return text[:end]
}

func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// fieldSet finds a field among many.
type fieldSet map[fieldID]bool

// fieldID is a field's name, with which it is compared, or its path, with which a field inside it is.
type fieldID struct {
	origin     origin
	name, path string
}

func newFieldSet(fields []field) fieldSet {
	set := fieldSet{}
	for _, f := range fields {
		set[fieldID{origin: f.origin, name: f.name}] = true
		set[fieldID{origin: f.origin, path: strings.Join(f.path, partSeparator)}] = true
	}
	return set
}

// covers reports whether any field of the set [field.covers] f.
func (s fieldSet) covers(f field) bool {
	for n := 1; n < len(f.path) && f.origin == fromBody; n++ {
		if s[fieldID{path: strings.Join(f.path[:n], partSeparator)}] {
			return true
		}
	}
	return s[fieldID{origin: f.origin, name: f.name}]
}

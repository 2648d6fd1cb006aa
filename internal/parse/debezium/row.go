package debezium

import (
	"fmt"
	"strconv"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// rowWriter turns an image of a row into a record.
type rowWriter struct{ text []byte }

// write returns the record, and an error for the first column that does not fit its schema.
func (w *rowWriter) write(image string, row []byte, s *schema) (_ []byte, err error) {
	w.text = append(w.text[:0], '{')
	for name, value := range members(row) {
		w.text = appendName(w.text, name)
		start := len(w.text)
		var bad *misfit
		w.text, bad = appendValue(w.text, value, s.member(name))
		switch {
		case standsForUnavailable(value) || bad == nil && value[0] == '[' && standsForUnavailable(w.text[start:]):
			w.text = append(w.text[:start], unavailable...)
		case bad != nil:
			if w.text = append(w.text[:start], "null"...); err == nil {
				err = bad.in(string(name)).in(image)
			}
		}
	}
	w.text = append(w.text, '}')
	return w.text, err
}

// misfit is a value that its schema does not fit.
type misfit struct{ path, value, expected string }

func (m *misfit) Error() string {
	return fmt.Sprintf("the field %q is %s, but the event's schema says that it is %s", m.path, m.value, m.expected)
}

// in puts the name of what holds the value before its path.
func (m *misfit) in(name string) *misfit {
	if name = excerpt([]byte(name)); m.path != "" {
		name += "." + m.path
	}
	m.path = name
	return m
}

// member returns the schema of a member of a struct or a map, or nil if there is none.
func (s *schema) member(name []byte) *schema {
	switch {
	case s == nil:
		return nil
	case s.Type == "map":
		return s.Values
	}
	return s.byField[string(name)]
}

// appendValue appends a value as a record has it. Null fits every schema, since the earlier
// image of a row may lack columns that are not optional.
func appendValue(dst, value []byte, s *schema) ([]byte, *misfit) {
	switch {
	case s == nil || isNull(value):
		return append(dst, value...), nil
	case s.logical != nil:
		if with, ok := s.logical.appendValue(dst, value, s); ok {
			return with, nil
		}
		return dst, &misfit{value: excerpt(value), expected: s.logical.description}
	case !fits(value, s.Type):
		return dst, &misfit{value: excerpt(value), expected: "of type " + s.Type}
	case value[0] == '{':
		return appendObject(dst, value, s)
	case value[0] == '[':
		return appendArray(dst, value, s.Items)
	}
	return append(dst, value...), nil
}

// fits reports whether a value is written as one of Kafka Connect's own types is.
func fits(value []byte, typeName string) bool {
	switch typeName {
	case "int8", "int16", "int32", "int64":
		_, ok := integer(value)
		return ok
	case "float", "double":
		return isNumber(value) || string(value) == `"NaN"` || string(value) == `"Infinity"` || string(value) == `"-Infinity"`
	case "boolean":
		return value[0] == 't' || value[0] == 'f'
	case "string", "bytes":
		return value[0] == '"'
	case "struct":
		return value[0] == '{'
	case "array":
		return value[0] == '['
	case "map": // it is an array of pairs unless its keys are strings
		return value[0] == '{' || value[0] == '['
	}
	return true
}

func integer(value []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	return n, err == nil
}

func appendObject(dst, object []byte, s *schema) (_ []byte, bad *misfit) {
	dst = append(dst, '{')
	for name, value := range members(object) {
		if dst, bad = appendValue(appendName(dst, name), value, s.member(name)); bad != nil {
			return dst, bad.in(string(name))
		}
	}
	return append(dst, '}'), nil
}

func appendArray(dst, array []byte, items *schema) (_ []byte, bad *misfit) {
	dst = append(dst, '[')
	index := 0
	for element := range jsonscan.Elements(array) {
		if dst, bad = appendValue(appendComma(dst), element, items); bad != nil {
			return dst, bad.in(strconv.Itoa(index))
		}
		index++
	}
	return append(dst, ']'), nil
}

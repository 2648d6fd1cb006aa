package jsonscan

import (
	"bytes"
	"iter"

	"github.com/go-faster/jx"
)

// Shape is how a message holds its records.
type Shape uint8

// The shapes of a message.
const (
	Whole Shape = iota // one record, which may be a bad one
	Lines              // a record a line
	Array              // a record an element
)

// TrimMark returns data without the byte-order mark of UTF-8 that it may start with.
func TrimMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")) }

// ShapeOf returns the shape of a message. A message that is not valid JSON, and has no line that is
// clearly a record, is Whole unless declared says that its sender marked it as lines.
//
// The replay of a log depends on these answers, so they must never change.
func ShapeOf(data []byte, declared bool) Shape {
	first, rest, _ := bytes.Cut(TrimSpace(data), []byte("\n"))
	first, rest = TrimSpace(first), TrimSpace(rest)
	switch array := len(first) > 0 && first[0] == '['; {
	case len(rest) == 0 && !array:
	case len(rest) > 0 && first[len(first)-1] == '}' && rest[0] == '{':
		return Lines // no single JSON value has } followed by {, so no scan is needed
	case jx.Valid(data):
		if array && holdsRecords(data) {
			return Array
		}
		return Whole
	case string(first) != "[" && hasRecordLine(data):
		return Lines
	}
	if declared {
		return Lines
	}
	return Whole
}

// holdsRecords reports whether a valid array is empty or has an object.
func holdsRecords(array []byte) bool {
	empty := true
	for element := range Elements(array) {
		if empty = false; element[0] == '{' {
			return true
		}
	}
	return empty
}

// hasRecordLine reports whether some line of data is a valid JSON object. Indented lines do not
// count, since they are the insides of a broken record.
func hasRecordLine(data []byte) bool {
	for line := range bytes.Lines(data) {
		if line[0] == '{' && jx.Valid(line) {
			return true
		}
	}
	return false
}

// Elements yields the elements of a valid array, as slices of array.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		d := jx.DecodeBytes(array)
		for elements, err := d.ArrIter(); err == nil && elements.Next(); {
			var element jx.Raw
			if element, err = d.Raw(); err != nil || !yield(TrimSpace(element)) {
				return
			}
		}
	}
}

// TrimSpace is bytes.Trim for JSON's spaces, without building their set each time.
func TrimSpace(data []byte) []byte {
	for len(data) > 0 && isSpace(data[0]) {
		data = data[1:]
	}
	return TrimEnd(data)
}

// TrimEnd is [TrimSpace] for the end alone.
func TrimEnd(data []byte) []byte {
	for len(data) > 0 && isSpace(data[len(data)-1]) {
		data = data[:len(data)-1]
	}
	return data
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

package record

import (
	"fmt"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// fieldFault says why a field has no text.
type fieldFault struct {
	reason  Reason
	problem string
}

// plainText is a fast [lookup.appendText] for the usual values, whose text needs no conversion and
// no copy. For any other value the result is empty.
func (l *lookup) plainText() []byte {
	for _, p := range l.places {
		if p.Value != nil {
			return p.PlainText()
		}
	}
	return nil
}

// appendText appends the field's value in the record just scanned, as the text
// that keys are compared by.
func (l *lookup) appendText(dst []byte, rec *Record) ([]byte, fieldFault) {
	if l.computed != nil && len(l.computed.keyText) > 0 {
		return append(dst, l.computed.keyText...), fieldFault{}
	}
	if text := l.plainText(); len(text) > 0 {
		return append(dst, text...), fieldFault{}
	}
	if l.origin == fromBody {
		return appendKeyText(dst, l.found())
	}
	if l.origin == fromEvent {
		return appendKeyText(dst, eventValue(&l.field, rec))
	}
	start := len(dst)
	switch dst, found := appendMetadata(dst, &l.field, rec); {
	case !found:
		return dst, fieldFault{NoKey, "is missing"}
	case !utf8.Valid(dst[start:]):
		return dst, fieldFault{Invalid, "is not UTF-8"}
	case len(dst) == start:
		return dst, fieldFault{NoKey, "is empty"}
	default:
		return dst, fieldFault{}
	}
}

// appendKeyText is [lookup.appendText] for a JSON value, which may be nil.
func appendKeyText(dst, value []byte) ([]byte, fieldFault) {
	switch {
	case value == nil:
		return dst, fieldFault{NoKey, "is missing"}
	case value[0] == 'n':
		return dst, fieldFault{NoKey, "is null"}
	case value[0] == '{' || value[0] == '[':
		return dst, fieldFault{NoKey, "is an object or an array"}
	case value[0] == '"' && len(value) == 2:
		return dst, fieldFault{NoKey, "is empty"}
	case value[0] == '"':
		return jsonscan.AppendText(dst, value), fieldFault{}
	case value[0] == 't' || value[0] == 'f':
		return append(dst, value...), fieldFault{}
	}
	dst, ok := jsonscan.AppendDecimal(dst, value)
	if !ok {
		return dst, fieldFault{Invalid, fmt.Sprintf("is a number longer than the limit of %d characters", jsonscan.MaxNumberLength)}
	}
	return dst, fieldFault{}
}

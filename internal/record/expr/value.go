package expr

import (
	"bytes"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// Value is what an expression reads or gives. The zero Value is nil.
//
// Like a slog.Value it holds any slice as a pointer and a length, so that it
// stays in registers. Only this file knows that.
type Value struct {
	data  unsafe.Pointer
	n     int64 // the length of data, a boolean's 0 or 1, or a decimal's coefficient
	scale uint8 // how many of a decimal's digits follow its point
	kind  kind
}

// kind is how a value is held.
type kind uint8

const (
	kindNil kind = iota
	kindBool
	kindDecimal // a number that fits a machine word
	kindNumeral // a number as JSON
	kindText    // text as it is
	kindQuoted  // text as JSON
	kindList    // an array as Values
	kindArray   // an array as JSON
	kindObject  // an object as JSON
)

// JSON returns the value of valid JSON, which is not copied, and is decoded only
// as far as it is read. Empty JSON is nil.
func JSON(raw []byte) Value {
	if raw = jsonscan.TrimSpace(raw); len(raw) == 0 {
		return Value{}
	}
	switch raw[0] {
	case '"':
		return holding(kindQuoted, raw)
	case '{':
		return holding(kindObject, raw)
	case '[':
		return holding(kindArray, raw)
	case 't', 'f':
		return boolean(raw[0] == 't')
	case 'n':
		return Value{}
	}
	return holding(kindNumeral, raw)
}

// Text returns the value of text, which is not copied.
func Text(text []byte) Value { return holding(kindText, text) }

// Seconds returns a time as Unix seconds with their fraction.
func Seconds(unixNano int64) Value { return decimal{unixNano, 9}.reduced().value() }

// List returns an array of items, which are not copied.
func List(items []Value) Value {
	return Value{kind: kindList, data: unsafe.Pointer(unsafe.SliceData(items)), n: int64(len(items))}
}

func holding(k kind, data []byte) Value {
	return Value{kind: k, data: unsafe.Pointer(unsafe.SliceData(data)), n: int64(len(data))}
}

func boolean(b bool) Value {
	if b {
		return Value{kind: kindBool, n: 1}
	}
	return Value{kind: kindBool}
}

func integer(n int) Value { return decimal{coefficient: int64(n)}.value() }

func (d decimal) value() Value {
	return Value{kind: kindDecimal, n: d.coefficient, scale: uint8(d.scale)}
}

func (v Value) decimal() decimal { return decimal{v.n, int(v.scale)} }

// bytes returns the text or JSON that v holds, or nil for a kind that holds neither.
func (v Value) bytes() []byte {
	if v.kind < kindNumeral || v.kind == kindList {
		return nil
	}
	return unsafe.Slice((*byte)(v.data), v.n)
}

// items returns the elements of a kindList, or nil for any other kind.
func (v Value) items() []Value {
	if v.kind != kindList {
		return nil
	}
	return unsafe.Slice((*Value)(v.data), v.n)
}

// PlainText returns computed text that JSON would hold as it is, or else nil.
func (v Value) PlainText() []byte {
	if v.kind != kindText || !jsonscan.IsPlain(v.bytes()) {
		return nil
	}
	return v.bytes()
}

// IsTrue reports whether v is the boolean true.
func (v Value) IsTrue() bool { return v.kind == kindBool && v.n == 1 }

func (v Value) isNil() bool    { return v.kind == kindNil }
func (v Value) isNumber() bool { return v.kind == kindDecimal || v.kind == kindNumeral }
func (v Value) isText() bool   { return v.kind == kindText || v.kind == kindQuoted }
func (v Value) isArray() bool  { return v.kind == kindList || v.kind == kindArray }

// AppendJSON appends v on one line. A computed number has a key's plain form,
// and a value that was passed through keeps its text.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case kindNil:
		return append(dst, "null"...)
	case kindBool:
		if v.IsTrue() {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	case kindDecimal:
		return v.decimal().append(dst)
	case kindText:
		return appendQuoted(dst, v.bytes())
	case kindList:
		dst = append(dst, '[')
		for i, item := range v.items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = item.AppendJSON(dst)
		}
		return append(dst, ']')
	case kindArray, kindObject:
		// In valid JSON a line break stands only between tokens.
		if raw := v.bytes(); bytes.IndexByte(raw, '\n') >= 0 || bytes.IndexByte(raw, '\r') >= 0 {
			for part := range bytes.FieldsFuncSeq(raw, func(r rune) bool { return r == '\n' || r == '\r' }) {
				dst = append(dst, jsonscan.TrimSpace(part)...)
			}
			return dst
		}
	}
	return append(dst, v.bytes()...)
}

// appendQuoted allocates only for text that needs escapes or repair.
func appendQuoted(dst, text []byte) []byte {
	needsEscape := func(c byte) bool { return c < ' ' || c == '"' || c == '\\' }
	if !jsonscan.IsPlain(text) && (slices.ContainsFunc(text, needsEscape) || !utf8.Valid(text)) {
		return jsonscan.AppendString(dst, string(text))
	}
	return append(append(append(dst, '"'), text...), '"')
}

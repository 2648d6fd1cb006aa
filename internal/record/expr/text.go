package expr

import (
	"bytes"
	endian "encoding/binary"
	"unicode"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// text returns the text of v, or a number's plain form, and counts one pass over it.
func (m *machine) text(v Value) []byte {
	raw := v.bytes()
	m.spend(len(raw))
	switch {
	case v.kind == kindText:
		return raw
	case v.kind == kindQuoted && bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	case !v.isText() && !v.isNumber():
		panic(failf("%s is not text", describe(v)))
	}
	start := len(m.bytes)
	m.appendScalar(start, v)
	return m.finish(start)
}

// appendScalar appends text, a number or a boolean to m.bytes as text. It fails if v and the bytes
// appended since start would together pass the memory limit.
func (m *machine) appendScalar(start int, v Value) {
	raw := v.bytes()
	m.reserve(int64(len(m.bytes) - start + len(raw)))
	switch v.kind {
	case kindText:
		m.bytes = append(m.bytes, raw...)
	case kindQuoted:
		if bytes.IndexByte(raw, '\\') >= 0 {
			m.spend(8*step + 4*len(raw))
		}
		m.bytes = jsonscan.AppendText(m.bytes, raw)
	case kindDecimal, kindNumeral:
		m.spend(step + len(raw))
		m.bytes = appendPlain(m.bytes, v)
	case kindBool:
		m.bytes = v.AppendJSON(m.bytes)
	default:
		panic(failf("%s is not text: string() writes it as JSON", describe(v)))
	}
}

func (m *machine) concatenate(a, b Value) Value {
	start := len(m.bytes)
	m.appendScalar(start, a)
	m.appendScalar(start, b)
	return Text(m.finish(start))
}

func (m *machine) toText(v Value) Value {
	if v.isText() || v.isNumber() {
		return Text(m.text(v))
	}
	start := len(m.bytes)
	m.appendJSON(start, v)
	return Text(m.finish(start))
}

func (m *machine) lower(v Value) Value { return m.recase(v, 'A', unicode.ToLower) }
func (m *machine) upper(v Value) Value { return m.recase(v, 'a', unicode.ToUpper) }

// recase converts text to upper or lower case. The parameter a is the first letter of the case to
// convert from, 'a' or 'A'. change converts the text from its first non-ASCII character on.
func (m *machine) recase(v Value, a byte, change func(rune) rune) Value {
	text := m.text(v)
	m.reserve(int64(len(text)))
	start := len(m.bytes)
	m.bytes = append(m.bytes, text...)
	changed := m.bytes[start:]
	for i := recaseWords(changed, a); i < len(changed); i++ {
		if c := changed[i]; c-a < 26 {
			changed[i] = c ^ ('a' - 'A')
		} else if c >= utf8.RuneSelf {
			m.spendEach(len(text)-i, 8)
			m.bytes = m.bytes[:start+i]
			for _, r := range string(text[i:]) {
				m.bytes = utf8.AppendRune(m.bytes, change(r))
			}
			break
		}
	}
	return Text(m.finish(start))
}

// recaseWords is recase for eight bytes at a time, while they are ASCII. It returns how far it came.
func recaseWords(text []byte, a byte) (i int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := endian.LittleEndian.Uint64(text[i:])
		if w&highs != 0 {
			break
		}
		// The first sum sets the high bit of each byte that is at least the first letter, and the
		// second of each byte that is past the last letter.
		letters := (w + ones*uint64(0x80-a)) &^ (w + ones*uint64(0x80-a-26)) & highs
		endian.LittleEndian.PutUint64(text[i:], w^letters>>2)
	}
	return i
}

func (m *machine) trimSpace(v Value) Value { return Text(bytes.TrimSpace(m.text(v))) }

func (m *machine) trim(v, characters Value) Value {
	text, set := m.text(v), m.text(characters)
	m.spendEach(len(text), 4+len(set)/8)
	return Text(bytes.Trim(text, string(set)))
}

func (m *machine) trimPrefix(v, prefix Value) Value {
	return Text(bytes.TrimPrefix(m.text(v), m.text(prefix)))
}

func (m *machine) trimSuffix(v, suffix Value) Value {
	return Text(bytes.TrimSuffix(m.text(v), m.text(suffix)))
}

// search returns a text and a part to look for in it, and counts the search at its worst.
func (m *machine) search(v, sought Value) (text, part []byte) {
	text, part = m.text(v), m.text(sought)
	m.spendEach(len(text), len(part)/256)
	return text, part
}

func (m *machine) contains(v, part Value) bool {
	if v.isArray() {
		panic(failf("%s is not text: to look in an array, write element in array", describe(v)))
	}
	return bytes.Contains(m.search(v, part))
}

func (m *machine) startsWith(v, prefix Value) bool { return bytes.HasPrefix(m.text(v), m.text(prefix)) }
func (m *machine) endsWith(v, suffix Value) bool   { return bytes.HasSuffix(m.text(v), m.text(suffix)) }

func (m *machine) split(v, separator Value) Value {
	start := len(m.pending)
	for part := range bytes.SplitSeq(m.search(v, separator)) {
		m.push(Text(part))
	}
	return m.list(start)
}

// replace replaces every occurrence of sought in v. If sought is empty, the text stays as it is.
func (m *machine) replace(v, sought, replacement Value) Value {
	text, old := m.search(v, sought)
	with := m.text(replacement)
	if len(old) == 0 {
		return Text(text)
	}
	start := len(m.bytes)
	for {
		before, after, found := bytes.Cut(text, old)
		m.spend(step)
		m.reserve(int64(len(m.bytes) - start + len(before)))
		if m.bytes = append(m.bytes, before...); !found {
			return Text(m.finish(start))
		}
		m.bytes, text = append(m.bytes, with...), after
	}
}

func (m *machine) join(array, separator Value) Value {
	between := m.text(separator)
	start, first := len(m.bytes), true
	for element := range m.elements(array) {
		if element.isNil() {
			continue
		}
		if !first {
			m.bytes = append(m.bytes, between...)
		}
		m.appendScalar(start, element)
		first = false
	}
	return Text(m.finish(start))
}

func (m *machine) length(v Value) Value {
	switch {
	case v.isArray():
		return integer(m.count(v))
	case v.kind == kindObject:
		return integer(len(m.sortedMembers(v)))
	case v.kind == kindBool:
		panic(failf("%s has no length", describe(v)))
	}
	return integer(utf8.RuneCount(m.text(v)))
}

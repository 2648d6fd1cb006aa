package expr

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// These are the functions that read what is encoded in text.

// buildFromJSON builds fromJSON(text), which accepts exactly the JSON that a field of a record
// could hold.
func buildFromJSON(args []term) eval {
	scanner := new(jsonscan.Scanner)
	return unary(func(m *machine, v Value) Value {
		text := m.text(v)
		m.spendEach(len(text), 2)
		start := len(m.bytes)
		m.reserve(int64(len(text)))
		m.bytes = append(append(append(m.bytes, `{"":`...), text...), '}')
		_, err := scanner.Scan(m.bytes[start:])
		m.bytes = m.bytes[:start]
		switch {
		case !jx.Valid(text):
			panic(failf("%s is not JSON", describe(v)))
		case err != nil:
			panic(failf("the JSON in %s is not allowed in a record: %v", describe(v), err))
		}
		return JSON(text)
	})(args)
}

// decodeBase64 takes either alphabet, with its padding or without.
func (m *machine) decodeBase64(v Value) []byte {
	text, alphabet := bytes.TrimRight(m.text(v), "=\r\n"), base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		alphabet = base64.RawURLEncoding
	}
	start := len(m.bytes)
	m.reserve(int64(len(text)))
	var err error
	if m.bytes, err = alphabet.AppendDecode(m.bytes, text); err != nil {
		panic(failf("%s is not base64", describe(v)))
	}
	return m.finish(start)
}

func (m *machine) fromBase64(v Value) Value {
	decoded := m.decodeBase64(v)
	if !utf8.Valid(decoded) {
		panic(failf("%s is the base64 of bytes that are not UTF-8 text: base64ToHex() reads any bytes", describe(v)))
	}
	return Text(decoded)
}

func (m *machine) base64ToHex(v Value) Value {
	decoded := m.decodeBase64(v)
	start := len(m.bytes)
	m.reserve(2 * int64(len(decoded)))
	m.bytes = hex.AppendEncode(m.bytes, decoded)
	return Text(m.finish(start))
}

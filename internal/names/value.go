package names

import (
	"bytes"
	"encoding/hex"
)

// A value that a join puts in a subject has each byte that could mean something there
// written as an escape and two hex digits. The escape is % or, since a bucket's key may not have that, =.

// NoValue stands in a subject for a value that is null or empty.
const NoValue = "_"

// AppendInSubject appends a value as it stands in a subject that is not a bucket's.
func AppendInSubject(dst, value []byte) []byte { return appendEncoded(dst, value, '%') }

// AppendInKey appends a value as it stands in a bucket's key.
func AppendInKey(dst, value []byte) []byte { return appendEncoded(dst, value, '=') }

func appendEncoded(dst, value []byte, escape byte) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range value {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-'
		if plain || c == '_' && string(value) != NoValue || c == '~' && escape == '%' {
			dst = append(dst, c)
		} else {
			dst = append(dst, escape, digits[c>>4], digits[c&15])
		}
	}
	return dst
}

// AppendFromKey is the reverse of [AppendInKey]. It reports false if that gives this text for no value.
func AppendFromKey(dst, text []byte) (_ []byte, ok bool) {
	start := len(dst)
	for rest := text; len(rest) > 0; {
		if rest[0] != '=' {
			dst, rest = append(dst, rest[0]), rest[1:]
			continue
		}
		var err error
		if dst, err = hex.AppendDecode(dst, rest[1:min(3, len(rest))]); err != nil || len(rest) < 3 {
			return dst[:start], false
		}
		rest = rest[3:]
	}
	end := len(dst)
	dst = AppendInKey(dst, dst[start:])
	if !bytes.Equal(dst[end:], text) {
		return dst[:start], false
	}
	return dst[:end], true
}

package record

import (
	"bytes"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/names"
)

// A join that writes a bucket encodes the values in its keys, and other programs do not.
// A table keeps each key as the bucket has it, so a lookup may ask for a value in both forms.

// AppendEncodedKey appends a key with each part as a join would write it in a bucket's key.
func AppendEncodedKey(dst, key []byte) []byte {
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		dst = append(names.AppendInKey(dst, part), partSeparator...)
	}
	return dst[:len(dst)-len(partSeparator)]
}

// AppendDecodedKey is the reverse of [AppendEncodedKey]. It reports false unless the key
// is the encoded form of another.
func AppendDecodedKey(dst, key []byte) (_ []byte, ok bool) {
	if bytes.IndexByte(key, '=') < 0 {
		return dst, false
	}
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		start := len(dst)
		if dst, ok = names.AppendFromKey(dst, part); !ok || !utf8.Valid(dst[start:]) {
			return dst, false
		}
		dst = append(dst, partSeparator...)
	}
	return dst[:len(dst)-len(partSeparator)], true
}

// MayBeEncoded reports whether a key could be what a join writes for another value, or for none.
func MayBeEncoded(key []byte) bool {
	if bytes.IndexByte(key, '=') >= 0 {
		return true
	}
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		if string(part) == names.NoValue {
			return true
		}
	}
	return false
}

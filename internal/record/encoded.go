package record

import (
	"bytes"
	"unicode/utf8"

	"github.com/jetjoin/jetjoin/internal/names"
)

// A join that writes to a KV bucket escapes the values that it puts in the bucket's keys, and other
// programs do not. A table keeps each key as the bucket has it, so a lookup may try both the plain
// and the encoded form of a value.

// AppendEncodedKey appends a key with each part as a join would write it in a bucket's key.
func AppendEncodedKey(dst, key []byte) []byte {
	for part := range bytes.SplitSeq(key, []byte(partSeparator)) {
		dst = append(names.AppendInKey(dst, part), partSeparator...)
	}
	return dst[:len(dst)-len(partSeparator)]
}

// AppendDecodedKey is the reverse of [AppendEncodedKey]. It reports false unless key is the encoded
// form of a different key.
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

// MayBeEncoded reports whether some part of key looks like what a join writes in a bucket's key for
// an escaped value, or for a missing value.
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

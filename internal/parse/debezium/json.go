package debezium

import (
	"iter"
	"strings"

	"github.com/go-faster/jx"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
)

// These functions take JSON that has been scanned, and so is valid.

func isNull(value []byte) bool { return len(value) == 0 || string(value) == "null" }

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

func isNumber(value []byte) bool { return value[0] == '-' || '0' <= value[0] && value[0] <= '9' }

// members yields the names and values of an object. It stops at anything that is not valid in one.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		d := jx.GetDecoder()
		defer jx.PutDecoder(d)
		d.ResetBytes(object)
		for each, err := d.ObjIter(); err == nil && each.Next(); {
			var value jx.Raw
			if value, err = d.Raw(); err != nil || !yield(each.Key(), jsonscan.TrimSpace(value)) {
				return
			}
		}
	}
}

// member returns nil if the object, which may be nil, has none of that name.
func member(object []byte, name string) []byte {
	for n, value := range members(object) {
		if string(n) == name {
			return value
		}
	}
	return nil
}

// appendName starts a member of the object that dst ends in.
func appendName(dst, name []byte) []byte {
	if dst = appendComma(dst); jsonscan.IsPlain(name) {
		return append(append(append(dst, '"'), name...), `":`...)
	}
	return append(jsonscan.AppendString(dst, string(name)), ':')
}

// appendComma appends one unless dst ends in the start of an object or an array.
func appendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

// excerpt shortens a value for an error.
func excerpt(value []byte) string {
	const most = 60
	if len(value) <= most {
		return string(value)
	}
	return strings.ToValidUTF8(string(value[:most]), "") + "…"
}

package expr

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// glimpse is how many bytes of a value are looked at for a message. It is more than a message
// shows.
const glimpse = 100

// describe returns a short form of a value for a message. Its cost does not grow with the value.
func describe(v Value) string {
	if v.isNil() {
		return "nil"
	}
	return shown(string(appendGlimpse(nil, v)))
}

// shown returns users' text shortened, and with nothing that a terminal would act on.
func shown(text string) string {
	var safe strings.Builder
	for _, r := range spec.Shorten(text) {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, `\u%04x`, r)
		}
	}
	return safe.String()
}

// appendGlimpse appends the start of v as JSON. Only the first glimpse bytes of the result are
// accurate.
func appendGlimpse(dst []byte, v Value) []byte {
	if raw := v.bytes(); len(raw) > glimpse {
		v = holding(v.kind, raw[:glimpse])
	}
	if v.kind != kindList {
		return v.AppendJSON(dst)
	}
	dst = append(dst, '[')
	for i, item := range v.items() {
		if len(dst) > glimpse {
			break
		} else if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendGlimpse(dst, item)
	}
	return append(dst, ']')
}

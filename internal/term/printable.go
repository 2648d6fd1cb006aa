// Package term writes for people: logs, and users' text made safe for a terminal.
package term

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func harmful(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Text returns one line of text with its control characters written as escapes.
func Text(text string) string {
	var safe strings.Builder
	for _, r := range text { // which also replaces bytes that are not UTF-8
		if harmful(r) {
			quoted := strconv.QuoteRuneToASCII(r)
			safe.WriteString(quoted[1 : len(quoted)-1])
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// JSON returns valid JSON with the same meaning and no control characters in
// its strings. JSON itself forbids only those below space.
func JSON(text []byte) []byte {
	// Each of the others starts with one of these bytes.
	if bytes.IndexByte(text, 0x7f) < 0 && bytes.IndexByte(text, 0xc2) < 0 && bytes.IndexByte(text, 0xd8) < 0 && bytes.IndexByte(text, 0xe2) < 0 {
		return text
	}
	safe := make([]byte, 0, len(text)+16)
	for _, r := range string(text) {
		if r >= ' ' && harmful(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

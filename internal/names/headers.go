package names

import (
	"net/url"
	"strings"
)

// KeyHeader is on a removal, and on a row that has a key and is not in a pack. See [KeyText].
const KeyHeader = "Join-Key"

// RemovedHeader is "true" on a removal: an empty message which says that a view no longer has a row for a key.
const RemovedHeader = "Join-Removed"

// KeyText returns the value of a [KeyHeader]: the parts of the key, percent-encoded and joined by commas.
func KeyText(key []string) string {
	var text strings.Builder
	for i, part := range key {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(strings.ReplaceAll(url.QueryEscape(part), "+", "%20"))
	}
	return text.String()
}

// ParseKey is the reverse of [KeyText]. It returns nil for text that is no key.
func ParseKey(text string) []string {
	key := strings.Split(text, ",")
	for i := range key {
		var err error
		if key[i], err = url.PathUnescape(key[i]); err != nil || key[i] == "" {
			return nil
		}
	}
	return key
}

package row

import (
	"encoding/json"

	"github.com/jetjoin/jetjoin/internal/names"
)

// IsRemoval reports whether a message says that a view no longer has a row for a key. A removal is never in
// a pack. It has a [Place], as a row has.
func IsRemoval(header map[string][]string, data []byte) bool {
	return len(data) == 0 && first(header[names.RemovedHeader]) == "true"
}

// Text returns a message's rows as JSON Lines. A removal, which has no body, is shown as {"$removed":["42"]}.
func Text(header map[string][]string, data []byte) []byte {
	if !IsRemoval(header, data) {
		return data
	}
	text, _ := json.Marshal(map[string][]string{"$removed": names.ParseKey(first(header[names.KeyHeader]))}) // strings cannot fail
	return text
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

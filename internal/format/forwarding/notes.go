package forwarding

import (
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/row"
)

// notesHeaders are the headers that are [row.Notes].
var notesHeaders = []string{row.KeysHeader, row.TracesHeader, FingerprintsHeader, RevisionsHeader, OrderHeader}

// IsInternal reports whether a header of a message of rows only serves the forwarder.
func IsInternal(header string) bool {
	return header == CohortHeader || header == row.SinglyHeader || slices.Contains(notesHeaders, header)
}

// LeaveOut removes from a pack's headers the notes of each row i for which rows[i] is true.
func LeaveOut(header map[string][]string, rows []bool) {
	for _, name := range notesHeaders {
		notes := row.ReadNotes(header, name, len(rows))
		if notes == nil {
			continue
		}
		var kept row.Notes
		for i, note := range notes {
			if !rows[i] {
				kept.Add([]byte(note))
			}
		}
		delete(header, name)
		kept.Take(header, name)
	}
}

// appendNotes appends the text of each value, as the notes of a message's rows.
func appendNotes[T any](dst []byte, values []T, appendText func(T, []byte) []byte) []byte {
	for i, value := range values {
		if i > 0 {
			dst = append(dst, row.NoteSeparator...)
		}
		dst = appendText(value, dst)
	}
	return dst
}

// parseNotes is the reverse of appendNotes. It returns nil if any note does not parse.
func parseNotes[T any](text string, parse func(string) (T, bool)) []T {
	if text == "" {
		return nil
	}
	values := make([]T, 0, strings.Count(text, row.NoteSeparator)+1)
	for note := range strings.SplitSeq(text, row.NoteSeparator) {
		value, ok := parse(note)
		if !ok {
			return nil
		}
		values = append(values, value)
	}
	return values
}

package record

import (
	"slices"
	"strings"
)

// ReadsHeader reports whether the join file names a header of an input's messages. The
// input may be -1, for a name that the join lacks.
func (r *Reader) ReadsHeader(input int, name string) bool {
	return input >= 0 && slices.ContainsFunc(r.MessageFields(input), func(f MessageField) bool { return strings.EqualFold(f.Header, name) })
}

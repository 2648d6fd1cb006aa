package record

import "strings"

// Undecodable starts the detail of an [Invalid] record whose body the source's format could not
// read. Such a record's data is the body as it was published. This text is stored: do not change
// it.
const Undecodable = "the body cannot be decoded"

// IsUndecodable reports whether a detail starts with [Undecodable].
func IsUndecodable(detail string) bool { return strings.HasPrefix(detail, Undecodable) }

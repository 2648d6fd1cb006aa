package record

import "strings"

// Undecodable starts the detail of an [Invalid] record whose data is a body as it
// was published, which the source's format could not read. It is stored: do not change it.
const Undecodable = "the body cannot be decoded"

// IsUndecodable reports whether a detail starts with [Undecodable].
func IsUndecodable(detail string) bool { return strings.HasPrefix(detail, Undecodable) }

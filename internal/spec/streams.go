package spec

import (
	"slices"
	"strings"
)

// NamedStreams returns the streams that from.stream names. [From] keeps a list as one text with
// spaces between the names, which no stream's name can have.
func NamedStreams(from From) []string { return strings.Fields(from.Stream) }

// LooksUpStreams reports whether an input is read from whichever streams hold its subject. A bucket
// and another join's rows always name their stream.
func LooksUpStreams(from From) bool { return from.Subject != "" && from.Stream == "" }

// sharesStream reports whether two values of from.stream have a stream in common.
func sharesStream(a, b From) bool {
	return slices.ContainsFunc(NamedStreams(a), func(name string) bool { return slices.Contains(NamedStreams(b), name) })
}

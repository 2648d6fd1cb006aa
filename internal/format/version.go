// Package format and the packages under it define all that jetjoin stores.
package format

import (
	"errors"
	"fmt"
)

// Version numbers the rules that a join decides by, the settings that it may use
// and the formats that it is stored in, all as one. A release reads every version
// up to its newest, and writes the lowest that can say what is to be said.
//
// To add a rule of deciding, test the core's rules against a version that no
// release has yet. To add a setting, declare it in spec.Needs. The fleet does the rest.
type Version int

const (
	// First is the version of the first release, which announces none.
	First Version = 1
	// Second keeps the clock from running ahead of arrival, holds late records for each
	// other, and abridges the members of a collected row that has very many. It reads
	// more spellings of a time, and has named units and zones for them.
	// It finds records in arrays, in undeclared lines and after a byte-order mark, and
	// its router decodes other formats than JSON and filters delete markers.
	Second Version = 2

	// Newest is the highest version that this release reads, and that of a new join.
	Newest = Second
)

// NewerError says that something is stored in a version that is not to be read yet.
type NewerError struct {
	What         string // such as "the mark"
	Version, Max Version
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s was written by a newer release of jetjoin (format %d; this one reads up to %d): upgrade to go on", e.What, e.Version, e.Max)
}

// Check returns a [*NewerError] if this release cannot read a version.
func Check(what string, v Version) error {
	if v > Newest {
		return &NewerError{what, v, Newest}
	}
	return nil
}

// IsNewer reports whether an error is a [*NewerError].
func IsNewer(err error) bool {
	_, newer := errors.AsType[*NewerError](err)
	return newer
}

// Package version numbers the rules that a join decides by and the formats that it is stored in.
package version

import (
	"errors"
	"fmt"
)

// Number stands for the rules that a join decides by and the formats that it is stored
// in, as one. A release reads every version up to its newest, and writes only the newest.
//
// What an earlier version decided differently is in the file v1.go or v2.go of each
// package, and serves only to replay what that version stored.
type Number int

// The versions, and what each changed in the deciding.
const (
	First Number = 1
	// Second keeps the clock from running ahead of arrival, holds late records for each
	// other, and abridges the members of a collected row that has very many. It reads
	// more spellings of a time, and has named units and zones for them.
	// It finds records in arrays, in undeclared lines and after a byte-order mark, and
	// its router decodes other formats than JSON and filters delete markers.
	Second Number = 2
	// Third gives conditions and a table's where the meaning that they have in SQL,
	// refuses ambiguous times, and passes event time on through chains.
	Third Number = 3
	// Newest is the version that this release writes.
	Newest = Third
)

// UpTo reports whether v is last or an earlier version. The zero Number stands for the newest.
func (v Number) UpTo(last Number) bool { return v != 0 && v <= last }

// NewerError says that something is stored in a version that is not to be read yet.
type NewerError struct {
	What         string // such as "the mark"
	Version, Max Number
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s was written by a newer release of jetjoin (format %d; this one reads up to %d): upgrade to go on", e.What, e.Version, e.Max)
}

// Check returns a [*NewerError] if this release cannot read a version.
func Check(what string, v Number) error {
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

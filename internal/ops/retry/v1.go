package retry

import (
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// splitBy returns the version of the rules by which to split a log entry, to find a letter's record there.
// Version 1 made one invalid letter of a whole JSON array. Later rules would split the array, and mistake its
// first element for the letter's record.
func splitBy(l *deadletter.Letter) version.Number {
	if l.Reason == record.Invalid && l.Index == 0 {
		return version.First
	}
	return version.Newest
}

package retry

import (
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// splitBy returns the version by which to find a letter's record in its log entry.
// Version 1 made an invalid letter of a whole array, whose first element must not pass for it.
func splitBy(l *deadletter.Letter) version.Number {
	if l.Reason == record.Invalid && l.Index == 0 {
		return version.First
	}
	return version.Newest
}

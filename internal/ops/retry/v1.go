package retry

import (
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
)

// splitBy returns the version by which to find a letter's record in its log entry.
// Version 1 made an invalid letter of a whole array, whose first element must not pass for it.
func splitBy(l *deadletter.Letter) format.Version {
	if l.Reason == record.Invalid && l.Index == 0 {
		return format.First
	}
	return format.Newest
}

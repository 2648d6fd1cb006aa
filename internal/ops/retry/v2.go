package retry

import (
	"strconv"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// singleStretch reads a cursor of version 1 or 2. Those versions have a cursor for each stretch, whose
// name ends in its first sequence.
func singleStretch(text string, cursor shardlog.Cursor) (_ []*stretch, ok bool) {
	from, err := strconv.ParseUint(text, 10, 64)
	return []*stretch{{from, cursor.Seq, cursor.Time}}, err == nil && cursor.Seq > 0
}

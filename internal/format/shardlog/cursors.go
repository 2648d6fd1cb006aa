package shardlog

import (
	"iter"
	"strings"

	"github.com/jetjoin/jetjoin/internal/names"
)

// Of yields an input's cursor in each of its streams. If the input reads another join, Of yields a
// cursor for each shard of that join.
func (c Cursors) Of(input string) iter.Seq[Cursor] {
	return func(yield func(Cursor) bool) {
		if cursor, has := c[input]; has {
			more, further := yield(cursor), names.StreamCursor(input, "")
			for name, cursor := range c {
				more = more && (!strings.HasPrefix(name, further) || yield(cursor))
			}
			return
		}
		for shard := 0; ; shard++ {
			if cursor, has := c[names.RowCursor(input, shard)]; !has || !yield(cursor) {
				return
			}
		}
	}
}

// Loading reports whether a shard with these cursors has yet to be sent some of a
// table's load. The first load is from start to last, as in the table's origin.
func (c Cursors) Loading(table string, start, last uint64) bool {
	loading := start <= last // unless there is a cursor
	for cursor := range c.Of(table) {
		if loading = cursor.Seq <= cursor.Loaded; loading {
			break
		}
	}
	return loading
}

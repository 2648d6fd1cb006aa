package shardlog

import (
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/names"
)

// Of yields the cursor of an input or, if that is another join, the one in each of its shards.
func (c Cursors) Of(input string) iter.Seq[Cursor] {
	return func(yield func(Cursor) bool) {
		if cursor, has := c[input]; has {
			yield(cursor)
			return
		}
		for shard := 0; ; shard++ {
			if cursor, has := c[names.RowCursor(input, shard)]; !has || !yield(cursor) {
				return
			}
		}
	}
}

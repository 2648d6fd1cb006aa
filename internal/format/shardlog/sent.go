package shardlog

import (
	"cmp"
	"math"
)

// SentTo returns the sequence of a source's stream before which every shard has been sent
// its records, given each shard's last cursors and where the join began to read.
func SentTo(shards []Cursors, source string, start uint64) uint64 {
	least, floor := uint64(math.MaxUint64), uint64(0)
	for _, cursors := range shards {
		least, floor = min(least, cmp.Or(cursors[source].Seq, start)), max(floor, cursors[source].Floor)
	}
	return max(least, floor)
}

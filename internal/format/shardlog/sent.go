package shardlog

import (
	"cmp"
	"math"
)

// Furthest returns an input's cursor in the shard that has been sent the most. The result has the
// highest Floor of any cursor in its generation, and the losses and the latest rewind that any
// shard knows of.
func Furthest(shards []Cursors, input string) (furthest Cursor) {
	for _, cursors := range shards {
		if furthest.Before(cursors[input]) {
			furthest = cursors[input]
		}
	}
	for _, cursors := range shards {
		c := cursors[input]
		if c.CompareGeneration(furthest) == 0 {
			furthest.Floor = max(furthest.Floor, c.Floor)
		}
		furthest.KeepLosses(c)
	}
	return furthest
}

// KeepLosses merges into c the missed messages and the latest rewind that another cursor of the
// same input has recorded.
func (c *Cursor) KeepLosses(other Cursor) {
	c.Missed, c.Unsure = max(c.Missed, other.Missed), max(c.Unsure, other.Unsure)
	if other.Rewound.After(c.Rewound) {
		c.Rewound = other.Rewound
	}
}

// SentTo returns the sequence of a source's stream before which every shard has been sent
// its records, given each shard's last cursors and where the join began to read.
func SentTo(shards []Cursors, source string, start uint64) uint64 {
	least, furthest := uint64(math.MaxUint64), Furthest(shards, source)
	for _, cursors := range shards {
		if c := cursors[source]; c.CompareGeneration(furthest) == 0 {
			least = min(least, cmp.Or(c.Seq, start))
		} else {
			least = 0
		}
	}
	return max(least, furthest.Floor)
}

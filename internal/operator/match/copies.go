package match

import (
	"hash/crc32"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Without a router, a producer must send each change of a copied table to every shard.
// To show whether it does, each core sums up its copy. The sum decides nothing.

// copySum follows the latest record of each key. It is nil in a table until it is first asked for.
type copySum struct {
	sum uint64
	// paused is the last span of CopyPause or more that has ended, if any.
	paused []operator.Copy
}

// Copies returns, for each table whose copies can be compared, what it holds now and what
// it held during its last pause.
func (c *Join) Copies() map[string][]operator.Copy {
	var all map[string][]operator.Copy
	for _, t := range c.tables {
		if t.copy == nil && c.hasComparableCopies(t) {
			t.copy = &copySum{sum: t.sumOfAll()}
		}
		if t.copy != nil {
			if all == nil {
				all = map[string][]operator.Copy{}
			}
			all[t.Name] = append([]operator.Copy{{Sum: t.copy.sum, From: timeOf(t.Changed)}}, t.copy.paused...)
		}
	}
	return all
}

// hasComparableCopies is false where copies differ through no fault of a producer: a quiet
// shard lets entries expire later, and each shard gets a change in a message of its own.
func (c *Join) hasComparableCopies(t *lookupTable) bool {
	if c.join.Routed() || c.join.Shards == 1 || spec.Divided(c.join, t.Table) || t.Expire > 0 {
		return false
	}
	return len(t.Fields) == 0 || len(t.Compute) == 0 || len(c.reader.MessageFields(t.input)) == 0
}

// apply makes a change to the entries. It must come before Changed moves on.
func (t *lookupTable) apply(change *table.Entry) {
	if t.copy == nil {
		t.entries.Apply(change)
		return
	}
	if change.Changed-t.Changed >= int64(operator.CopyPause) {
		t.copy.paused = []operator.Copy{{Sum: t.copy.sum, From: timeOf(t.Changed), To: timeOf(change.Changed)}}
	}
	t.copy.sum -= t.sumOf(change.Key)
	t.entries.Apply(change)
	t.copy.sum += t.sumOf(change.Key)
}

func (t *lookupTable) sumOfAll() (sum uint64) {
	var previous string
	for e := range t.entries.All() {
		if string(e.Key) != previous { // a history yields a key's versions together
			sum, previous = sum+t.sumOf(e.Key), string(e.Key)
		}
	}
	return sum
}

// sumOf is zero for a key that the table lacks.
func (t *lookupTable) sumOf(key []byte) uint64 {
	var e table.Entry
	if t.entries.Newest(key, &e); e.Removal() {
		return 0
	}
	// The mixing keeps two keys whose records are swapped from adding up the same.
	sum := (uint64(keySum(key))<<32 | uint64(crc32.Checksum(contentsOfEntry(&e).data, castagnoli))) * 0x9e3779b97f4a7c15
	return (sum ^ sum>>29) * 0x9e3779b97f4a7c15
}

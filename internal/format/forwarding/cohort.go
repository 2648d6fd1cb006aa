package forwarding

import (
	"crypto/rand"
	"hash/maphash"
	"slices"
)

// CohortHeader is on the packs of a join with output.subject. A cohort is a run of one shard's
// packs that share no key, so the forwarder may send them at the same time without reordering a
// key's rows. The packs of a cohort have the same value in this header.
const CohortHeader = "Join-Cohort"

// A cohort ends once it has mostKeys keys, or allKeys divided by the number of shards if that is less.
const mostKeys, allKeys = 4 << 10, 256 << 10

// Cohorts divides the packs of one shard into cohorts. It goes by hashes of keys, so it
// may end a cohort needlessly, but never too late.
type Cohorts struct {
	seed maphash.Seed
	most int
	// name is random, since the next owner may pack the same rows differently.
	name   string
	cohort map[uint64]struct{} // the keys of its packs so far
	pack   []uint64            // the keys of the pack being built
}

// NewCohorts returns the cohorts of one shard, given how many shards the join has.
func NewCohorts(shards int) *Cohorts {
	return &Cohorts{seed: maphash.MakeSeed(), most: min(mostKeys, allKeys/shards), cohort: map[uint64]struct{}{}}
}

// Add notes the key of a row in the open pack. A row without a key has no order to keep.
func (c *Cohorts) Add(key []byte) {
	if len(key) > 0 {
		c.pack = append(c.pack, maphash.Bytes(c.seed, key))
	}
}

// Take returns the cohort of the open pack, and begins the next pack.
func (c *Cohorts) Take() string {
	if c.name == "" || len(c.cohort) >= c.most || slices.ContainsFunc(c.pack, c.has) {
		c.name = rand.Text()[:13] // 65 bits
		clear(c.cohort)
	}
	for _, key := range c.pack {
		c.cohort[key] = struct{}{}
	}
	c.pack = c.pack[:0]
	return c.name
}

func (c *Cohorts) has(key uint64) bool {
	_, has := c.cohort[key]
	return has
}

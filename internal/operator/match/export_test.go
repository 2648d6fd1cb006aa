package match

import (
	"strconv"

	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// CollidingIDs returns two numbers that have the same hash as keys.
func CollidingIDs() (int, int) {
	for idOf, id := map[uint32]int{}, 1; ; id++ {
		hash := records.HashOf([]byte(strconv.Itoa(id)))
		if other := idOf[hash]; other != 0 {
			return other, id
		}
		idOf[hash] = id
	}
}

// HotKeys is how many keys the cache of a join with match: collect has.
func (j *Join) HotKeys() int { return len(j.matcher.(*collect).hotKeys.keys) }

// Footprint returns the bytes that are set aside for waiting records, in use or not.
func (j *Join) Footprint() int { return j.waiting.Footprint() }

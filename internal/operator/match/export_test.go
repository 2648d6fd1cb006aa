package match

import (
	"strconv"
	"unsafe"
)

// CollidingIDs returns two numbers that have the same hash as keys.
func CollidingIDs() (int, int) {
	for idOf, id := map[uint32]int{}, 1; ; id++ {
		hash := hashOf([]byte(strconv.Itoa(id)))
		if other := idOf[hash]; other != 0 {
			return other, id
		}
		idOf[hash] = id
	}
}

// Crowds is how many keys the core remembers as crowded.
func (c *Join) Crowds() int { return len(c.crowds) }

// Footprint returns the bytes that the core has set aside for records, in use or not.
func (c *Join) Footprint() int {
	timers := cap(c.timers.heap)
	for _, q := range c.timers.queues {
		timers += cap(q.timers)
	}
	return len(c.store.pages)*int(unsafe.Sizeof([pageSize]slot{})) +
		timers*int(unsafe.Sizeof(timer{})) +
		cap(c.index.entries)*int(unsafe.Sizeof(indexEntry{})) +
		c.store.arena.Footprint()
}

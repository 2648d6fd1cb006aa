package state

import "unsafe"

// Crowds is how many keys the core remembers as crowded.
func (c *Core) Crowds() int { return len(c.crowds) }

// Footprint returns the bytes that the core has set aside for records, in use or not.
func (c *Core) Footprint() int {
	timers := cap(c.timers.heap)
	for _, q := range c.timers.queues {
		timers += cap(q.timers)
	}
	return len(c.store.pages)*int(unsafe.Sizeof([pageSize]slot{})) +
		timers*int(unsafe.Sizeof(timer{})) +
		cap(c.index.entries)*int(unsafe.Sizeof(indexEntry{})) +
		c.store.arena.Footprint()
}

package state

import "unsafe"

// Crowds is how many keys the core remembers as crowded.
func (c *Core) Crowds() int { return len(c.crowds) }

// Footprint returns the bytes that the core has set aside for records, in use or not.
func (c *Core) Footprint() int {
	bytes := len(c.store.pages)*int(unsafe.Sizeof([pageSize]slot{})) +
		cap(c.timers.heap)*int(unsafe.Sizeof(timer{})) +
		cap(c.index.entries)*int(unsafe.Sizeof(indexEntry{})) +
		cap(c.store.arena.spare)
	for _, chunk := range c.store.arena.chunks {
		bytes += cap(chunk.bytes) + int(unsafe.Sizeof(chunk))
	}
	return bytes
}

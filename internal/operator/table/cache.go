package table

// cacheSize is about how many bytes each half of a cache may take, and cachedCost what an entry
// takes there besides its bytes.
const cacheSize, cachedCost = 512 << 10, 96

// cache has copies of the cold entries that were read lately. When its newer half is full, the
// older half is dropped.
type cache struct {
	newer, older         map[string]packed
	newerSize, olderSize int64
}

func (c *cache) get(key []byte) packed {
	p := c.newer[string(key)]
	if p == nil {
		if p = c.older[string(key)]; p != nil {
			c.add(p)
		}
	}
	return p
}

func (c *cache) add(p packed) {
	if c.newer == nil || c.newerSize > cacheSize {
		*c = cache{newer: map[string]packed{}, older: c.newer, olderSize: c.newerSize}
	}
	c.newer[string(p.key())] = p
	c.newerSize += int64(len(p) + cachedCost)
}

func (c *cache) remove(key []byte) {
	delete(c.newer, string(key))
	delete(c.older, string(key))
}

func (c *cache) size() int64 { return c.newerSize + c.olderSize }

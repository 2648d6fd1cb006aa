package match

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/record"
)

// This is what goes when a shard passes max_waiting: what dedupe remembers from before
// any waiting record came, then rows that wait for a table, late records, and the oldest record.

func (c *Join) cost() int64 { return c.store.cost + c.pending.store.cost + c.seen.cost() }

func (c *Join) overfull(allowance int64) bool {
	return c.cost()-allowance > c.limit && !c.stopped
}

func (c *Join) makeRoom() {
	for c.overfull(0) {
		if c.shed() {
			continue
		}
		if r := c.holds.due(forever); r != none {
			c.cutHoldShort(r)
			continue
		}
		c.bury(c.store.oldest, record.Overflow, 0, c.overflowDetail())
	}
}

// shed lets go of something other than a record that waits for partners, if it is its
// turn. So it may be called in the middle of matching.
func (c *Join) shed() bool {
	oldest := forever
	for _, s := range [...]*store{&c.store, &c.pending.store} {
		if s.oldest != none {
			oldest = min(oldest, cmp.Or(s.slot(s.oldest).stored, forever))
		}
	}
	if c.seen.forgetBy(oldest) {
		return true
	}
	row := c.pending.oldest()
	if row != nil {
		c.evict(row)
	}
	return row != nil
}

func (c *Join) overflowDetail() string {
	return fmt.Sprintf("the shard's waiting records passed max_waiting of %s, and this was the oldest", humanize.Bytes(uint64(c.limit)))
}

package state

import (
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
)

// Raise has the core decide by later rules from now on.
func (c *Core) Raise(rules format.Version) {
	tracked := c.tracksDepartures()
	c.rules = max(c.rules, rules)
	c.reader.Rules = c.rules
	c.startTracking(tracked)
}

// startTracking doubts all of the past, if departures are tracked now and were not.
func (c *Core) startTracking(tracked bool) {
	if !tracked && c.tracksDepartures() && c.clock.Now != never {
		c.departed.Forgotten.cover(never, c.clock.Now)
	}
}

// Reconfigure moves the core's state to a new core with other settings, after
// which the old one is of no use. Running deadlines stay as they are, and so do
// the rules unless the settings need later ones.
func (c *Core) Reconfigure(join *spec.Spec) (*Core, error) {
	if err := join.CheckChange(c.join); err != nil {
		return nil, err
	}
	next, err := NewAt(max(c.rules, spec.Needs(join)), join, c.shard, c.emit)
	if err != nil {
		return nil, err
	}
	next.clock, next.departed, next.fromFiles, next.reader.Now = c.clock, c.departed, c.fromFiles, c.reader.Now
	next.startTracking(c.tracksDepartures())
	for r := c.store.oldest; r != none; r = c.store.oldest {
		if err := next.adopt(c.store.slot(r), c.store.contents(r)); err != nil {
			return nil, err
		}
		c.store.remove(r) // so that the two never hold everything twice
	}
	return next, nil
}

// adopt takes over a waiting record from another core.
func (c *Core) adopt(was *slot, held contents) error {
	var err error
	if held.data, err = c.reader.Scan(int(was.source), held.data); err != nil {
		return err
	}
	c.waitLike(c.keep(slot{
		seq: was.seq, index: was.index, source: was.source, time: was.time, stored: was.stored,
		attempts: was.attempts, flags: was.flags,
	}, &held), was)
	return nil
}

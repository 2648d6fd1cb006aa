package match

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// uncomputed has the records that were taken under other settings, and on which their
// source's compute now fails. Their rows are dead letters, since a null would be false.
// It is in no snapshot: a restore computes each record again.
type uncomputed map[record.Position]error

// noteUncomputed is for a record whose data has just been scanned.
func (c *Join) noteUncomputed(at record.Position) {
	failure := c.reader.Uncomputed()
	if failure == nil {
		return
	}
	if c.uncomputed == nil {
		c.uncomputed, c.plain = uncomputed{}, false
	}
	c.uncomputed[at] = failure
}

func (m match) Uncomputed() (failure error) {
	if m.core.uncomputed == nil {
		return nil
	}
	sound := func(r ref) bool {
		failure = m.core.uncomputed[m.store.slot(r).position()]
		return failure == nil
	}
	for source := 0; source < len(m.core.join.Sources) && failure == nil; source++ {
		if m.core.join.Match == spec.MatchCollect && source != anchor {
			m.collected(source, sound)
		} else if members := m.from(source); len(members) > 0 {
			sound(refOf(members[0]))
		}
	}
	return failure
}

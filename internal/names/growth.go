package names

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrGrown says that a process has met a sign of more shards than it knows of. It must read
// the join's settings again before it goes on.
var ErrGrown = errors.New("the join has been given more shards meanwhile")

// Growth is one raising of a join's shards. To is a multiple of From, so all the keys of a
// new shard, a child, were those of one earlier shard, its parent. Its JSON form is stored.
type Growth struct {
	From int `json:"from"`
	To   int `json:"to"`
	// First is the first sequence of the children's logs. It is above any that a parent has
	// used, so the records that a child inherits keep their positions and their order.
	First uint64 `json:"first"`
	// Finished is zero until every parent has been divided. Both times are the server's.
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
}

// Children returns the shards that the growth gives to one of the shards before it.
func (g Growth) Children(parent int) (children []int) {
	for child := parent + g.From; parent < g.From && child < g.To; child += g.From {
		children = append(children, child)
	}
	return children
}

// After returns the topology of a join that has reached its shards by some growths, oldest first.
func (t Topology) After(growths []Growth) Topology {
	t.growths = growths
	return t
}

// Growths returns the join's growths, oldest first.
func (t Topology) Growths() []Growth { return t.growths }

// HasGrown reports whether the join was created with fewer shards.
func (t Topology) HasGrown() bool { return len(t.growths) > 0 }

// Original returns the number of shards that the join was created with.
func (t Topology) Original() int {
	if t.HasGrown() {
		return t.growths[0].From
	}
	return t.shards
}

// Had reports whether the join has, or once had, a number of shards.
func (t Topology) Had(shards int) bool {
	return shards == t.shards || slices.ContainsFunc(t.growths, func(g Growth) bool { return g.From == shards })
}

// Unfinished returns the growth that is under way, if there is one.
func (t Topology) Unfinished() (_ Growth, growing bool) {
	if !t.HasGrown() {
		return Growth{}, false
	}
	last := t.growths[len(t.growths)-1]
	return last, last.Finished.IsZero()
}

// CheckSettled returns an error while a growth is under way, for a command that needs every key to have its shard.
func (t Topology) CheckSettled() error {
	if g, growing := t.Unfinished(); growing {
		return fmt.Errorf("the join is growing from %d to %d shards: try again when worker status shows that it has finished", g.From, g.To)
	}
	return nil
}

// ForProducers returns the number of shards that a producer should hash by. During a growth that
// is the earlier number, because a parent may still time out the partners of a child's records.
func (t Topology) ForProducers() int {
	if g, growing := t.Unfinished(); growing {
		return g.From
	}
	return t.shards
}

// Parent returns the shard that a child was divided from, and the growth that did so.
// ok is false for a shard that the join was created with.
func (t Topology) Parent(shard int) (parent int, _ Growth, ok bool) {
	for _, g := range t.growths {
		if g.From <= shard && shard < g.To {
			return shard % g.From, g, true
		}
	}
	return 0, Growth{}, false
}

// Ancestors returns a shard's parent, that shard's parent, and so on.
func (t Topology) Ancestors(shard int) (ancestors []int) {
	for parent, _, ok := t.Parent(shard); ok; parent, _, ok = t.Parent(parent) {
		ancestors = append(ancestors, parent)
	}
	return ancestors
}

// FirstSeq returns the sequence at which a shard's log began.
func (t Topology) FirstSeq(shard int) uint64 {
	_, g, _ := t.Parent(shard)
	return max(g.First, 1)
}

// Holder returns the shard whose log has a sequence, for a record that the given shard has had.
// That is an ancestor if the shard inherited the record.
func (t Topology) Holder(shard int, seq uint64) int {
	if parent, g, ok := t.Parent(shard); ok && seq < g.First-1 {
		return t.Holder(parent, seq)
	}
	return shard
}

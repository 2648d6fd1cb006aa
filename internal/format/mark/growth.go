package mark

import (
	"math"
	"time"
)

// Division is how far a shard has come through the join's growths.
type Division struct {
	// Shards is the number of shards that this shard has its share of. It is zero until the shard
	// has been divided from another, or has had others divided from it.
	Shards int `json:"shards,omitempty"`
	// Dividing is the next value of Shards while the shard stands at a barrier, and waits for its
	// children to take their shares. Otherwise it is zero.
	Dividing int `json:"dividing,omitempty"`
}

// Passed is how far a child has played the bundles in which its parent passes records on.
// They are played ahead of their place in the log, so this is apart from [Position.Seq].
type Passed struct {
	// Next is the sequence from which to look for the next bundle, and Item is how many of that
	// bundle's records have been played.
	Next uint64 `json:"next,omitempty"`
	Item int    `json:"item,omitempty"`
	// Time and Until are those of the last whole bundle's label, in Unix nanoseconds.
	Time  int64 `json:"time,omitempty"`
	Until int64 `json:"until,omitempty"`
}

// NothingPassed is the place of a new child, which waits for its parent's first bundle.
var NothingPassed = Passed{Until: math.MaxInt64}

// Holds reports whether the child's own entries wait for the parent's bundles.
func (p Passed) Holds() bool { return p.Time < p.Until }

// HoldsBack reports whether more bundles must be played before an entry with a stamp.
func (p Passed) HoldsBack(stamp time.Time) bool { return p.Holds() && p.Time < stamp.UnixNano() }

// KeepWaiting makes the counts agree with a shard that has become, or been left with, a share
// of an earlier shard. waiting has the number of its records that have no fate yet, by source.
func (c *Counts) KeepWaiting(waiting []uint64) {
	for i, now := range waiting {
		c.Sources[i].Moved += int64(now - c.Sources[i].Waiting())
	}
}

// AddAncestor adds what an ancestor has counted of the fates that leave no row. The result says what may have
// become of any record that the shard's keys have had, and is not for adding up shards.
func (s *Statistics) AddAncestor(ancestor *Statistics) {
	add := func(own, other []SourceCounts) {
		for i := range min(len(own), len(other)) {
			c, o := &own[i], &other[i]
			c.Dropped, c.Filtered, c.Repeated = c.Dropped+o.Dropped, c.Filtered+o.Filtered, c.Repeated+o.Repeated
			c.Evicted, c.Lost = c.Evicted+o.Evicted, c.Lost+o.Lost
			for reason := range Reasons {
				c.Dead[reason], c.DeadRows[reason] = c.Dead[reason]+o.Dead[reason], c.DeadRows[reason]+o.DeadRows[reason]
			}
		}
	}
	add(s.Counts.Sources, ancestor.Counts.Sources)
	add(s.Counts.Tables, ancestor.Counts.Tables)
	s.Counts.RowsFiltered += ancestor.Counts.RowsFiltered
	for i := range min(len(s.Tables), len(ancestor.Tables)) {
		s.Tables[i].Dropped += ancestor.Tables[i].Dropped
	}
}

package copyclock

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/store/source"
)

// Sourcing works out how far the join's time may advance when an input's stream is filled from other streams
// by JetStream's sourcing.
//
// Such a stream stamps a message at the moment of copying. A message that is copied late gets a late stamp,
// and its partners would time out before it arrived. So the log's time is held at the moment when the stream
// was last complete, until the router has read all the late copies. Meanwhile records are routed without
// advancing the log's time.
type Sourcing struct {
	started  bool
	complete time.Time
	heard    hearings
	late     []lateCopies // the oldest first
}

// lateCopies says that the messages up to a sequence may belong to any time from since on.
type lateCopies struct {
	since time.Time
	last  uint64
}

// Observe takes in an extent of the stream. told is how far the join's time has come, and counts only in the first call.
func (c *Sourcing) Observe(extent *source.Extent, told time.Time) {
	const usualLag = 1000 // messages that are on their way to a busy stream
	heard, lag := extent.Now, uint64(0)
	for _, origin := range extent.Sources {
		if lag += origin.Lag; origin.Heard.Before(heard) {
			heard = origin.Heard
		}
	}
	if !c.started {
		if c.started, c.complete = true, told; lag < usualLag && heard.After(told) {
			c.complete = heard
		}
	}
	switch {
	case heard.IsZero():
		c.heard.forget()
	case lag == 0: // a busy stream often has some lag, which speaks against no earlier hearing
		if proven := c.heard.add(heard); proven.After(c.complete) {
			c.late, c.complete = append(c.late, lateCopies{c.complete, extent.Last}), proven
		}
	}
}

// Limit returns the latest time that the join may reach, when the next message to read is at
// the sequence next, and the stream ends at last.
func (c *Sourcing) Limit(next, last uint64) time.Time {
	for len(c.late) > 0 && next > min(c.late[0].last, last) {
		c.late = c.late[1:]
	}
	if len(c.late) > 0 {
		return c.late[0].since
	}
	return c.complete
}

package router

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/store/source"
)

// This is how a stream that sources others holds the join's time back.
//
// Such a stream stamps a message when it copies it, so one that comes late looks late, and
// waiting for it would not do. Instead the log's time stands still from when the stream was
// last complete until the router has read all that it owed. Records go ahead of that time.

// sourcedClock works out how far a stream is complete with respect to those that it sources.
type sourcedClock struct {
	started  bool
	complete time.Time
	heard    hearings
	owed     []debt // the oldest first
}

// debt says that the messages up to a sequence may belong to any time since one.
type debt struct {
	since time.Time
	last  uint64
}

// look takes in an extent. At the first, the join's time had reached told.
func (c *sourcedClock) look(extent *source.Extent, told time.Time) {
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
			c.owed, c.complete = append(c.owed, debt{c.complete, extent.Last}), proven
		}
	}
}

// limit returns the latest time that the join may reach, when the next message to read is at a sequence.
func (c *sourcedClock) limit(next, last uint64) time.Time {
	for len(c.owed) > 0 && next > min(c.owed[0].last, last) {
		c.owed = c.owed[1:]
	}
	if len(c.owed) > 0 {
		return c.owed[0].since
	}
	return c.complete
}

// limitTime gives every reader the limit of the streams that source others, if there are any.
func (r *router) limitTime(ctx context.Context) error {
	var least *time.Time
	for _, s := range r.readers {
		if len(s.extent.Sources) == 0 {
			continue
		}
		if err := s.freshen(ctx); err != nil {
			return err
		}
		s.sourced.look(&s.extent, r.latestTold())
		if limit := s.sourced.limit(s.cursor.Seq, s.extent.Last); least == nil || limit.Before(*least) {
			least = &limit
		}
	}
	for _, s := range r.readers {
		s.timeLimit = least
	}
	return nil
}

// ahead reports whether the head is to give its log no time.
func (s *sourceReader) ahead() bool {
	return s.readsAhead() || s.timeLimit != nil && s.head.Stamp.After(*s.timeLimit)
}

package match

import "time"

// Slowest returns the source that holds the clock back, and the log time at which it
// stops doing so if it stays silent. That is zero if no source does.
func (c *Join) Slowest() (source int, until time.Time) {
	if limit := c.clock.Limit; limit != nil && limit.At < limit.Free {
		return limit.Source, timeOf(c.clock.Log + int64(c.join.Idle))
	}
	newest := forever
	for i, s := range c.clock.Sources {
		if silent := s.Heard + int64(c.join.Idle); silent > c.clock.Log && s.Newest < newest {
			source, until, newest = i, timeOf(silent), s.Newest
		}
	}
	return source, until
}

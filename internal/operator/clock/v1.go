package clock

import "github.com/jetjoin/jetjoin/internal/version"

// byV1 reports whether the clock replays what version 1 decided. That version let a record's
// own time move the clock however far ahead it was, gave silent sources no second chance after
// an outage, and gave a record without a time of its own the time of the clock.
func (c *Clock) byV1() bool { return c.rules.UpTo(version.First) }

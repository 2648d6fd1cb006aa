package match

import "github.com/jetjoin/jetjoin/internal/version"

// byV1 reports whether the core replays what version 1 decided. That version held no
// late record, let a record's own time move the clock however far ahead it was, gave
// a record without one the time of the clock, and never abridged a collected row.
func (c *Join) byV1() bool { return c.rules.UpTo(version.First) }

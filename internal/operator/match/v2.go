package match

import "github.com/jetjoin/jetjoin/internal/version"

// byV2 reports whether the core replays what version 2, or an earlier one, decided. In that
// version a history's row waited until any key had a change dated later, whenever that came.
// A lookup asked a bucket for a value only as it is, and only a rekeyed table knew origins.
func (c *Join) byV2() bool { return c.rules.UpTo(version.Second) }

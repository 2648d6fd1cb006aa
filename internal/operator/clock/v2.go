package clock

import "github.com/jetjoin/jetjoin/internal/version"

// byV2 reports whether the clock replays what version 2, or an earlier one, decided. There a
// record that was stored after a deadline had missed it, even while log time was held back.
func (c *Clock) byV2() bool { return c.rules.UpTo(version.Second) }

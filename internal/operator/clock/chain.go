package clock

import "github.com/jetjoin/jetjoin/internal/operator"

// Event time passes from one join to another that reads its rows. The first join publishes
// its frontier, and the reading join takes that frontier as a limit on its own clock.

// limit is a time that Now does not pass, because a row with that time may yet come.
type limit struct {
	At     int64 `json:"at"`
	Source int   `json:"source"`
	// Unlimited is what Now would be without the limit.
	Unlimited int64 `json:"free"`
}

// unlimited returns Now as it would be without a limit.
func (c *Clock) unlimited() int64 {
	if c.Limit != nil {
		return c.Limit.Unlimited
	}
	return c.Now
}

// advance moves Now up to a time, as far as the limit allows.
func (c *Clock) advance(to int64) {
	if c.Limit != nil {
		c.Limit.Unlimited = max(c.Limit.Unlimited, to)
		to = min(c.Limit.Unlimited, c.Limit.At)
	}
	c.Now = max(c.Now, to)
}

// SetLimits replaces the clock's limit: see [operator.Input.LimitClock]. It reports whether
// Now may have moved.
func (c *Clock) SetLimits(earliest map[string]int64) bool {
	if !c.timed || len(earliest) == 0 && c.Limit == nil {
		return false
	}
	now := c.unlimited()
	c.Limit = nil
	for i := range c.sources {
		t, limited := earliest[c.sources[i].Name]
		if at := EarlierBy(t, c.lateness); limited && (c.Limit == nil || at < c.Limit.At) {
			c.Limit = &limit{At: at, Source: i, Unlimited: now}
		}
	}
	c.advance(now)
	return true
}

// HeldBefore reports whether the limit keeps Now from passing a deadline.
func (c *Clock) HeldBefore(deadline int64) bool { return c.Limit != nil && c.Limit.At <= deadline }

// Frontier returns the operator's frontier, given the earliest time that a record of a later
// row can have, and whether the operator holds any record.
func (c *Clock) Frontier(earliest int64, holdsRecords bool) operator.Frontier {
	switch {
	case !c.timed:
		return operator.Frontier{}
	case holdsRecords:
		return operator.Frontier{Earliest: earliest, Until: Forever}
	case c.Limit != nil && c.nextSilence() == Forever: // only the join that sets the limit can still send
		return operator.Frontier{Earliest: max(earliest, c.Limit.At), Until: Forever}
	case c.Limit != nil:
		return operator.Frontier{Earliest: earliest, Until: Forever}
	}
	frontier := operator.Frontier{Earliest: earliest}
	for _, s := range c.Sources {
		frontier.Until = max(frontier.Until, s.Heard+c.idle)
	}
	return frontier
}

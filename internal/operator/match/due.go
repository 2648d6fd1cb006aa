package match

import "time"

// LogTime returns the latest time that the log has shown. No later outcome has an earlier one.
func (c *Join) LogTime() time.Time { return timeOf(c.clock.Log) }

// Time returns the log time at which the outcome became due, however much later the
// tick was that revealed it.
func (o *outcome) Time() time.Time { return time.Unix(0, o.core.clock.Log) }

// passInSteps stops wherever a deadline may pass on the way, so that each outcome has its own time.
func (c *Join) passInSteps(to int64) {
	for step := c.nextStep(); step < to && step > c.clock.Log && !c.stopped; step = c.nextStep() {
		c.pass(step)
	}
	c.pass(to)
}

// nextStep is a cheap [Join.NextTick]: it may be that of a stale timer.
func (c *Join) nextStep() int64 {
	next := c.pending.nextEnd()
	if c.timers.count > 0 && !c.clock.heldBefore(c.timers.soonest) {
		next = min(next, c.clock.wake(c.timers.soonest, c.join))
	}
	if c.holds.count > 0 {
		next = min(next, c.holds.soonest+1)
	}
	return next
}

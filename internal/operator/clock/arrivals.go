package clock

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
)

// Arrivals is where a clock learns when records arrived: [FromLog] or [FromFiles]. All that
// differs between the two is in this file.
type Arrivals struct {
	files   bool
	started time.Time // when the reading of the files began
}

// FromLog is for records that were published. The log says when each record arrived.
func FromLog() Arrivals { return Arrivals{} }

// FromFiles is for records in files, which were not published at any time. The newest time
// on a record so far then counts as their arrival, so any date will do. A time that lacks its
// year is taken to be near now.
func FromFiles(now time.Time) Arrivals { return Arrivals{files: true, started: now} }

// Use chooses the clock's arrivals. It must come before any record or tick.
func (c *Clock) Use(arrivals Arrivals) { c.arrivals = arrivals }

// OfTick returns the log time that a tick stands for. A time that a file supplies is only a
// value, and moves no clock.
func (c *Clock) OfTick(t time.Time) int64 {
	if c.arrivals.files {
		return 0
	}
	return Nanos(t)
}

// Present returns what expressions and dates without a year take for the present, at a log time.
func (c *Clock) Present(logTime time.Time) time.Time {
	if c.arrivals.files {
		return c.arrivals.started
	}
	return logTime
}

// OwnTimeIsArrival reports whether records move log time, in place of ticks. The operator must
// then pass to each record's own time before it takes the record, and to each deadline at the end.
func (c *Clock) OwnTimeIsArrival() bool { return c.arrivals.files && c.timed }

// TablesComeFirst reports whether each table is given whole, in any order, before the records
// that look it up. No row then waits for a table, and nothing in a table grows old.
func (c *Clock) TablesComeFirst() bool { return c.arrivals.files }

// TooFarAhead reports whether a record's own time is too long after its arrival to be true.
func (c *Clock) TooFarAhead(own, stored int64) bool {
	return !c.arrivals.files && own > max(c.Log, stored)+int64(eventtime.MaxAhead)
}

// believable returns how far a record's own time may move the clock: not past the record's arrival.
func (c *Clock) believable(own, stored int64) int64 {
	if c.arrivals.files {
		return own
	}
	return min(own, cmp.Or(stored, c.Log))
}

// TimeOfUntimed returns the time of a record that carries none. Its stored time counts too,
// because a router sends no ticks to a quiet shard, whose clock may therefore be old.
func (c *Clock) TimeOfUntimed(stored int64) int64 {
	if c.arrivals.files || c.byV1() {
		return max(c.Now, 0)
	}
	return max(c.Now, stored, 0)
}

// AgainstDeadline returns the time that decides whether a record of time t has missed a deadline.
// A record without a time of its own is in time as long as log time is held back for it, as
// when a stream copies it late.
func (c *Clock) AgainstDeadline(t int64) int64 {
	if c.timed || c.arrivals.files || c.byV2() {
		return t
	}
	return min(t, c.Now)
}

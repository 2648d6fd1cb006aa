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
	unknown bool      // the files do not say when their records arrived
	started time.Time // when the reading of the files began
}

// FromLog is for records that were published. The log says when each record arrived.
func FromLog() Arrivals { return Arrivals{} }

// FromFiles is for records in files. If they are stamped with their arrival, ticks give log time
// as in a log. Otherwise the newest time on a record so far counts as their arrival, so any date
// will do, and a time that lacks its year is taken to be near now.
func FromFiles(now time.Time, stamped bool) Arrivals {
	return Arrivals{files: true, unknown: !stamped, started: now}
}

// Use chooses the clock's arrivals. It must come before any record or tick.
func (c *Clock) Use(arrivals Arrivals) { c.arrivals = arrivals }

// OfTick returns the log time to which a tick at t moves the clock. It returns zero, which moves nothing, if
// the input is files that do not all say when their records arrived.
func (c *Clock) OfTick(t time.Time) int64 {
	if c.arrivals.unknown {
		return 0
	}
	return Nanos(t)
}

// Present returns what expressions and dates without a year take for the present, at a log time.
func (c *Clock) Present(logTime time.Time) time.Time {
	if c.arrivals.unknown || c.arrivals.files && logTime.IsZero() {
		return c.arrivals.started
	}
	return logTime
}

// OwnTimeIsArrival reports whether records move log time, in place of ticks. The operator must
// then pass to each record's own time before it takes the record, and to each deadline at the end.
func (c *Clock) OwnTimeIsArrival() bool { return c.arrivals.unknown && c.timed }

// TablesComeFirst reports whether each table is given whole, in any order, before the records
// that look it up. No row then waits for a table, and nothing in a table grows old.
func (c *Clock) TablesComeFirst() bool { return c.arrivals.files }

// TooFarAhead reports whether a record's own time is too long after its arrival to be true.
func (c *Clock) TooFarAhead(own, stored int64) bool {
	return !c.arrivals.unknown && own > max(c.Log, stored)+int64(eventtime.MaxAhead)
}

// Believable returns how far a record's own time may move the clock: not past the record's arrival.
func (c *Clock) Believable(own, stored int64) int64 {
	if c.arrivals.unknown {
		return own
	}
	return min(own, cmp.Or(stored, c.Log))
}

// TimeOfUntimed returns the time of a record that carries none. Its stored time counts too,
// because a router sends no ticks to a quiet shard, whose clock may therefore be old.
func (c *Clock) TimeOfUntimed(stored int64) int64 {
	if c.arrivals.unknown || c.byV1() {
		return max(c.Now, 0)
	}
	return max(c.Now, stored, 0)
}

// AgainstDeadline returns the time to compare with a deadline, for a record whose time is t. That is t, except
// that a record without an event time counts as no later than the clock. So such a record is still in time if
// the router has held log time back for it, as when its stream copied it late.
func (c *Clock) AgainstDeadline(t int64) int64 {
	if c.timed || c.arrivals.unknown || c.byV2() {
		return t
	}
	return min(t, c.Now)
}

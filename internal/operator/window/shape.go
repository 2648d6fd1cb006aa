package window

import (
	"fmt"
	"iter"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// shape is a way to divide a key's records into windows.
type shape interface {
	// add adds a record to its windows, and returns why the record is a dead letter, or nil.
	add(g *group, a arrival) *refusal
	// Each of these handles what a timer has brought up: closeTimer, queueTimer and forgetTimer.
	close(g *group)
	keepAppointment(g *group)
	forget(g *group)
	// open yields the windows that are yet to close, in order.
	open(g *group) iter.Seq[extent]
	// earliestTime returns the earliest time that the row of a window can have which ends after the given time, unless it comes late.
	earliestTime(after int64) int64
}

// extent is a window's times, and its slices.
type extent struct {
	start, end int64
	slices     []slice
	hold       int64 // the log time until which a window that came late is held, or zero
}

// refusal is why a record is a dead letter.
type refusal struct {
	reason record.Reason
	detail string
}

// shapeParts are what every shape works with.
type shapeParts struct {
	clock  *clock.Clock
	groups *groups
	folds  *folds
	rows   *rowMaker

	timed bool
	// hold is how long a window that comes late is held, and keep how long a closed one is remembered, in log time.
	hold, keep int64
	limit      int64 // max_waiting, or zero
}

func newShape(w spec.Window, parts shapeParts) (shape, error) {
	if w.Gap > 0 {
		return &sessions{parts, int64(w.Gap), parts.folds.ShowsEarlyTimes()}, nil
	}
	grid, err := newGrid(w)
	return &fixed{shapeParts: parts, grid: grid, updates: int64(w.Updates)}, err
}

// remembers reports whether closed windows must be remembered. Without event time no record is late.
func (p *shapeParts) remembers() bool { return p.timed && p.clock.Now != clock.Forever }

// fromNow returns the log time that is a duration away.
func (p *shapeParts) fromNow(d int64) int64 { return p.clock.Log + min(d, int64(spec.MaxDuration)) }

// refuseIfFull refuses a record that needs more memory, once the shard has passed max_waiting.
func (p *shapeParts) refuseIfFull(newSlice bool) *refusal {
	if p.limit == 0 || !newSlice && !p.folds.grow || p.groups.Cost < p.limit {
		return nil
	}
	return &refusal{record.Overflow, fmt.Sprintf("the shard's windows have reached max_waiting of %s, so this record is in none", humanize.Bytes(uint64(p.limit)))}
}

func lateRefusal(t int64, why string, args ...any) *refusal {
	return &refusal{record.Late, fmt.Sprintf("the record is dated %s, and arrived after ", clock.Format(t)) + fmt.Sprintf(why, args...)}
}

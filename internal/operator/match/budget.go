package match

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// budget tracks a shard's state against max_waiting: waiting records, rows that wait for a table, and what
// dedupe remembers. They count the same in memory and in the cold part.
type budget struct {
	*settings
	limit   int64
	clock   *clock.Clock
	waiting *records.Waiting
	rows    *lookup.WaitingRows
	seen    *dedupe.Memory
}

func (b *budget) used() int64 { return b.waiting.Cost() + b.rows.Cost() + b.seen.Cost() }

func (b *budget) exceededBy() int64 { return b.used() - b.limit }

// forgetSighting makes dedupe forget its oldest record, if that record's wait is over or dedupe takes most
// of the room. It reports whether dedupe forgot a record.
func (b *budget) forgetSighting() bool {
	switch {
	case b.byV2():
		return b.seen.ForgetOldest(b.forgetsUpToByV2())
	case b.seen.Cost() > b.limit/2:
		return b.seen.ForgetOldest(clock.Forever)
	}
	return b.seen.ForgetOldest(b.clock.Log - int64(spec.WholeWait(b.join)) - 1)
}

func (b *budget) oldestDetail() string {
	return fmt.Sprintf("the shard's waiting records passed max_waiting of %s, and this was the oldest", humanize.Bytes(uint64(b.limit)))
}

// makeRoom brings the shard back within max_waiting after an arrival. First to go is what dedupe can spare, then
// rows that wait for a table, then records on hold, and then the new record. If the oldest record went instead, a
// steady overload would evict each record before its partner came, and no row would be made.
//
// The new record is at the given place in the log, and has the Ref arrived if it still waits.
func (j *Join) makeRoom(arrived records.Ref, at record.Position) {
	for j.budget.exceededBy() > 0 && !j.out.stopped {
		switch {
		case j.budget.forgetSighting() || j.rows.evictOldest() || j.cutHoldShort():
		case j.byV2():
			j.evictOldestByV2()
		default:
			if j.waiting.Waits(arrived, at) {
				j.overflow.refuse(arrived, j.matcher)
			}
			if j.budget.exceededBy() > 0 { // for the new record's sighting
				j.seen.ForgetOldest(clock.Forever)
			}
			return
		}
	}
}

// cutHoldShort ends the hold that would end first, and reports whether there was one.
func (j *Join) cutHoldShort() bool {
	switch r := j.waiting.Holds.Due(clock.Forever); {
	case r == records.None:
		return false
	case j.waiting.Slot(r).Flags&(records.Late|records.Joined) == records.Late:
		j.overflow.note(r)
		j.late.deadLetter(r, 0, "so was the first to go when the shard passed max_waiting")
	default: // the record has its row, or was only kept for a late anchor
		j.scheduler.endHold(r)
		j.scheduler.expireInPlace()
	}
	return true
}

package match

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// budget tracks a shard's memory against max_waiting: waiting records, rows that wait for a table, and what
// dedupe remembers.
type budget struct {
	limit   int64
	waiting *records.Store
	rows    *lookup.WaitingRows
	seen    *dedupe.Memory
}

func (b *budget) used() int64 { return b.waiting.Cost() + b.rows.Cost() + b.seen.Cost() }

func (b *budget) exceededBy() int64 { return b.used() - b.limit }

// forgetSighting makes dedupe forget its oldest record, unless dedupe saw that record after the oldest record
// that the shard still holds. It reports whether dedupe forgot a record.
func (b *budget) forgetSighting() bool {
	oldest := clock.Forever
	if r := b.waiting.Oldest(); r != records.None {
		oldest = cmp.Or(b.waiting.Slot(r).Stored, oldest)
	}
	if _, stored, waits := b.rows.OldestTimes(); waits {
		oldest = min(oldest, cmp.Or(stored, oldest))
	}
	return b.seen.ForgetOldest(oldest)
}

func (b *budget) overflowDetail() string {
	return fmt.Sprintf("the shard's waiting records passed max_waiting of %s, and this was the oldest", humanize.Bytes(uint64(b.limit)))
}

// makeRoom brings the shard back within max_waiting. First to go is what dedupe remembers from before
// any held record came, then rows that wait for a table, then records on hold, and then the oldest record.
func (j *Join) makeRoom() {
	for j.budget.exceededBy() > 0 && !j.out.stopped {
		if j.budget.forgetSighting() || j.rows.evictOldest() {
			continue
		}
		switch r := j.waiting.Holds.Due(clock.Forever); {
		case r == records.None:
			j.fates.deadLetter(j.waiting.Store.Oldest(), record.Overflow, 0, j.budget.overflowDetail())
		case j.waiting.Slot(r).Flags&(records.Late|records.Joined) == records.Late:
			j.late.deadLetter(r, 0, "so was the first to go when the shard passed max_waiting")
		default: // the record has its row, or was only kept for a late anchor
			j.scheduler.endHold(r)
			j.scheduler.expire()
		}
	}
}

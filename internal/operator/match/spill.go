package match

import (
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// HotSize implements [cold.Hot].
func (j *Join) HotSize() int64 {
	return j.scheduler.records.HotSize() + j.seen.HotSize() + j.tables.HotSize() + j.tables.Waiting.HotSize()
}

// Spill implements [cold.Hot].
func (j *Join) Spill() {
	if !j.byV2() {
		cold.SpillLargest(j.scheduler.records, j.seen, j.tables, &j.tables.Waiting)
	}
}

// hotRecords is the state that grows as waits end: the waiting records, and what is remembered of the others.
type hotRecords struct{ waiting *records.Waiting }

func (h *hotRecords) HotSize() int64 { return h.waiting.HotSize() + h.waiting.MemoriesSize() }

func (h *hotRecords) Spill() { cold.SpillLargest(append(h.waiting.Memories(), h.waiting)...) }

// LimitMemories is for a Join with no cold part. It bounds what the Join remembers of records that have left. Past the
// bound, a late record may be a dead letter although it lacks no partner.
func (j *Join) LimitMemories() { j.waiting.LimitMemories(1 << 18) }

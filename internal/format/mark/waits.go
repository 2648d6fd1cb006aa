package mark

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// WaitEnds says how the waits of one source's records, and the waits for them, have ended.
type WaitEnds struct {
	// TimedOut of the Settled records waited in vain.
	Settled, TimedOut uint64
	// Absent of the shard's Rows were made without the source.
	Rows, Absent uint64
}

// RecentWaits returns, for each of the join's sources, the waits that are recent at the given time
// and have ended under the settings that the shard has now. It returns nil if there are none.
func (m *Mark) RecentWaits(join *spec.Spec, now time.Time) (all []WaitEnds) {
	var since Baseline
	for _, b := range slices.Backward(m.Recent.Baselines) {
		if b.File != m.File || !b.isRecent(now) {
			break
		}
		since = b
	}
	ever := m.Fates(join)
	for i := range min(len(join.Sources), len(since.Sources), len(since.Absent)) {
		fates := ever[i].Since(since.Sources[i])
		all = append(all, WaitEnds{fates.Fine + fates.Dead, fates.Unmatched, rise(m.Counts.Rows, since.Rows), rise(m.Counts.Sources[i].Absent, since.Absent[i])})
	}
	return all
}

package status

import (
	"cmp"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

// EventTime is how far the clock has come, in a join whose records carry their own times.
type EventTime struct {
	// Clock is what deadlines are compared with.
	Clock time.Time `json:"clock,omitzero"`
	// HeldBackBy is the slowest source that has not been silent for idle, if any.
	HeldBackBy string `json:"held_back_by,omitempty"`
}

func eventTimeOf(m *mark.Mark, now time.Time) EventTime {
	// A shard that holds nothing is not told the time, so its mark can be out of date.
	if m.Held+m.Windows == 0 && now.After(m.Slowest.Until) {
		return EventTime{Clock: m.Clock}
	}
	return EventTime{m.Clock, m.Slowest.Source}
}

// furthestBehind returns the earliest of the shards' clocks. It leaves out shards with nothing
// waiting, whose clocks delay nothing, and shards whose clock has not started. If no shard is
// left, it returns the latest clock.
func furthestBehind(shards []Shard) EventTime {
	var earliest, latest EventTime
	for _, s := range shards {
		if s.Clock.After(latest.Clock) || latest == (EventTime{}) {
			latest = s.EventTime
		}
		if (s.Waiting > 0 || s.Windows != nil && s.Windows.Open > 0) && !s.Clock.IsZero() && (earliest.Clock.IsZero() || s.Clock.Before(earliest.Clock)) {
			earliest = s.EventTime
		}
	}
	return cmp.Or(earliest, latest)
}

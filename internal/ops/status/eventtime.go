package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

// EventTime is how far time has come, in a join whose records carry their own.
type EventTime struct {
	// Clock is what deadlines are compared with.
	Clock time.Time `json:"clock,omitzero"`
	// HeldBackBy is the slowest source that has not been silent for idle, if any.
	HeldBackBy string `json:"held_back_by,omitempty"`
}

func eventTimeOf(m *mark.Mark, now time.Time) EventTime {
	// A shard that holds nothing is not told the time, so its mark can be out of date.
	if m.Held == 0 && now.After(m.Slowest.Until) {
		return EventTime{Clock: m.Clock}
	}
	return EventTime{m.Clock, m.Slowest.Source}
}

// furthestBehind leaves out shards with nothing waiting, whose clocks delay nothing.
// If that is all of them, it returns the latest.
func furthestBehind(shards []Shard) EventTime {
	var latest EventTime
	var earliest *EventTime
	for i, s := range shards {
		if s.Clock.After(latest.Clock) {
			latest = s.EventTime
		}
		if s.Waiting > 0 && (earliest == nil || s.Clock.Before(earliest.Clock)) {
			earliest = &shards[i].EventTime
		}
	}
	if earliest != nil {
		return *earliest
	}
	return latest
}

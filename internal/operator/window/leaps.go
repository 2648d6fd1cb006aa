package window

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// farAhead is how far past the end of every open window a record must be dated for silence not to confirm it.
const farAhead = 30 * spec.Day

// leaps keeps one record that is dated ahead from closing windows. The clock does not follow a record past its
// arrival, but that is no help when old records are loaded.
//
// A record leaps if it is further past its source's previous record in event time than in log time. A leap counts
// as far as the source's next new time confirms it. The last record of a load has no next, so a leap also counts once
// the source has been quiet for lateness, unless it is far ahead.
type leaps struct {
	clock *clock.Clock
	far   int64
	// wait is how long a leap waits for the next record, and longWait how long it does after an older record has come.
	// Both end before the source falls silent, when the clock would stop following it.
	wait, longWait int64
	sources        []sourceTimes
}

type sourceTimes struct {
	// Believed is the latest time that has counted.
	Believed int64 `json:"believed"`
	// Leap is the time of the last record that was dated after Believed, and LeapAt is its log time.
	Leap   int64 `json:"leap"`
	LeapAt int64 `json:"leap_at"`
	// Waits says that Leap counts if the source stays quiet, and Doubted that an older record has followed it.
	Waits   bool `json:"waits,omitempty"`
	Doubted bool `json:"doubted,omitempty"`
	// Heard is the log time of the source's last record.
	Heard int64 `json:"heard"`
}

func newLeaps(join *spec.Spec, c *clock.Clock) *leaps {
	l := &leaps{
		clock: c, far: int64(farAhead + spec.Longest(join.Window) + join.Lateness),
		wait: int64(min(join.Lateness, join.Idle/2)), longWait: int64(join.Idle / 2),
	}
	for range join.Sources {
		l.sources = append(l.sources, sourceTimes{Believed: clock.Never, Leap: clock.Never})
	}
	return l
}

// with returns what a source's times would be with a record that is dated t.
func (l *leaps) with(source int, t, stored int64) sourceTimes {
	s, log := l.sources[source], l.clock.Log
	if t, s.Heard = l.clock.Believable(t, stored), log; t <= s.Believed {
		s.Doubted = true
		return s
	}
	known, inFile := max(s.Believed, l.clock.Now), l.clock.OwnTimeIsArrival()
	near := known == clock.Never || clock.EarlierBy(t, l.far) <= known
	reached := t
	switch {
	case near && (inFile || l.wait == 0): // the records are said to be in order
	case inFile || s.Leap == clock.Never:
		reached = min(t, s.Leap)
	default:
		reached = min(t, s.Leap+(log-s.LeapAt))
	}
	return sourceTimes{Believed: max(s.Believed, reached), Leap: t, LeapAt: log, Waits: near && reached < t, Heard: log}
}

// next returns the log time at which a wait next ends, or [clock.Forever].
func (l *leaps) next() int64 {
	next := clock.Forever
	for i := range l.sources {
		next = min(next, l.endOfWait(&l.sources[i]))
	}
	return next
}

func (l *leaps) endOfWait(s *sourceTimes) int64 {
	switch {
	case !s.Waits:
		return clock.Forever
	case s.Doubted:
		return s.Heard + l.longWait
	}
	return s.Heard + l.wait
}

// endWaits has the clock follow each leap whose wait is over at a log time.
func (l *leaps) endWaits(log int64) {
	for source := range l.sources {
		if s := &l.sources[source]; s.Waits && l.endOfWait(s) <= log {
			s.Believed, s.Waits = s.Leap, false
			l.clock.Confirm(source, s.Believed)
		}
	}
}

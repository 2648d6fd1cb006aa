package window

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// farAhead is how far past the end of every open window a record must be dated to count as a leap.
const farAhead = 30 * spec.Day

// leaps keeps one record that is dated far ahead from closing every window. The clock does not follow a record
// past its arrival, but that is no help on a backlog or in a file. So the time of a record that leaps ahead
// counts only if the source's next record leaps too.
type leaps struct {
	far     int64
	sources []sourceTimes
}

type sourceTimes struct {
	// Believed is the latest time that has counted.
	Believed int64 `json:"believed"`
	// Leap is the time of the source's last record, if that was a leap.
	Leap int64 `json:"leap"`
}

func newLeaps(join *spec.Spec) *leaps {
	l := &leaps{far: int64(farAhead + spec.Longest(join.Window) + join.Lateness)}
	for range join.Sources {
		l.sources = append(l.sources, sourceTimes{clock.Never, clock.Never})
	}
	return l
}

// believe returns how far a record dated t shows its source to have come. That may be [clock.Never].
func (l *leaps) believe(source int, t, now int64) int64 {
	s := &l.sources[source]
	if known := max(s.Believed, now); known == clock.Never || clock.EarlierBy(t, l.far) <= known {
		s.Leap = clock.Never
	} else {
		s.Leap, t = t, min(t, s.Leap)
	}
	s.Believed = max(s.Believed, t)
	return t
}

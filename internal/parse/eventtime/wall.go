package eventtime

import "time"

// A wall time is what a zone's clocks show, held as the time that shows the same in UTC. Where clocks go back,
// the methods here take them to stand still until they have caught up, so that wall times never decrease.

// Offset returns how far the zone's clocks are ahead of UTC at an instant.
func (z Zone) Offset(t time.Time) time.Duration {
	if z.location == nil {
		return 0
	}
	_, seconds := t.In(z.location).Zone()
	return time.Duration(seconds) * time.Second
}

// Reached returns the latest wall time that the zone's clocks had shown by an instant.
func (z Zone) Reached(t time.Time) time.Time {
	wall := t.Add(z.Offset(t)).UTC()
	if z.location == nil {
		return wall
	}
	if change, _ := t.In(z.location).ZoneBounds(); !change.IsZero() {
		last := change.Add(-1)
		if before := last.Add(z.Offset(last)).UTC(); before.After(wall) {
			return before
		}
	}
	return wall
}

// Reaches returns the first instant at which the zone's clocks showed a wall time, or skipped it.
func (z Zone) Reaches(wall time.Time) time.Time {
	t := z.at(wall)
	if !shows(t, wall) {
		t, _ = t.ZoneBounds()
	}
	return t
}

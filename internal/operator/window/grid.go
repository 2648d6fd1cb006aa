package window

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// grid numbers the windows that have a size, in order. Times are Unix nanoseconds.
//
// Windows are laid out evenly in ticks, which are nanoseconds, or else months. With a calendar, the ticks are
// those of the zone's clocks, so that a day may be 23 hours long.
type grid struct {
	size, every, origin int64 // in ticks
	months, calendar    bool
	zone                eventtime.Zone

	// The slice that was last asked for: its times, and its first and last window.
	from, until, first, last int64
}

// firstMonday is 5 January 1970.
const firstMonday = int64(4 * spec.Day)

func newGrid(w spec.Window) (*grid, error) {
	zone, err := eventtime.LoadZone(w.Zone)
	g := &grid{size: int64(w.Size), every: int64(w.Every), zone: zone}
	switch {
	case w.Months > 0:
		g.size, g.every, g.months, g.calendar = int64(w.Months), int64(w.EveryMonths), true, true
	case w.Weekly:
		g.origin, g.calendar = firstMonday, w.Zone != ""
	case w.Size <= time.Hour: // an hour that the clocks show twice is two windows, and not one of two hours
		g.origin = -int64(zone.Offset(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)))
	default:
		g.calendar = w.Zone != ""
	}
	if g.every == 0 {
		g.every = g.size
	}
	return g, err
}

func (g *grid) start(window int64) int64 { return g.instant(g.origin + window*g.every) }
func (g *grid) end(window int64) int64   { return g.instant(g.origin + window*g.every + g.size) }

func (g *grid) instant(tick int64) int64 {
	switch {
	case g.months:
		return g.zone.Reaches(time.Date(1970, time.Month(1+tick), 1, 0, 0, 0, 0, time.UTC)).UnixNano()
	case g.calendar:
		return g.zone.Reaches(time.Unix(0, tick).UTC()).UnixNano()
	}
	return tick
}

// tick returns the last tick that has been reached at a time.
func (g *grid) tick(t int64) int64 {
	if !g.calendar {
		return t
	}
	wall := g.zone.Reached(time.Unix(0, t))
	if g.months {
		return int64(wall.Year()-1970)*12 + int64(wall.Month()-1)
	}
	return wall.UnixNano()
}

// firstAfter returns the first window that ends after a time.
func (g *grid) firstAfter(t int64) int64 { return floorDivide(g.tick(t)-g.origin-g.size, g.every) + 1 }

// windowsOf returns the first and the last window that a time is in.
func (g *grid) windowsOf(t int64) (first, last int64) {
	if t < g.from || t >= g.until {
		g.first, g.last = g.firstAfter(t), floorDivide(g.tick(t)-g.origin, g.every)
		g.from, g.until = max(g.start(g.last), g.end(g.first-1)), min(g.start(g.last+1), g.end(g.first))
	}
	return g.first, g.last
}

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

package spec

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Window holds the setting window. It is zero in a join of another form. Otherwise exactly one of
// Size, Months and Gap is set.
type Window struct {
	// Size, or Months, is how long a window is.
	Size   time.Duration `json:"size,omitempty"`
	Months int           `json:"months,omitempty"`
	// Every, or EveryMonths, is how often a window starts. Without either, windows are back to back.
	Every       time.Duration `json:"every,omitempty"`
	EveryMonths int           `json:"every_months,omitempty"`
	// Weekly says that windows are counted from a Monday, and not from the epoch, which was a Thursday.
	Weekly bool `json:"weekly,omitempty"`
	// Zone is the time zone by whose calendar windows start and end. Empty is UTC.
	Zone string `json:"zone,omitempty"`
	// Gap is the silence that ends a session.
	Gap time.Duration `json:"gap,omitempty"`
	// Updates, unless zero, is how often a window that changes gives a row.
	Updates time.Duration `json:"updates,omitempty"`
}

const (
	// Week is the unit of windows that start on Mondays.
	Week = 7 * Day
	// MostWindows is how many windows one record may be in.
	MostWindows = 1000
)

// WindowsOfRecord returns the most windows that one record is in.
func WindowsOfRecord(w Window) int64 {
	switch {
	case w.EveryMonths > 0:
		return int64((w.Months + w.EveryMonths - 1) / w.EveryMonths)
	case w.Every > 0:
		return int64((w.Size + w.Every - 1) / w.Every)
	}
	return 1
}

// Longest returns the longest that a window can be, or a session's gap.
func Longest(w Window) time.Duration {
	longest := w.Size + w.Gap + time.Duration(w.Months)*31*Day
	if w.Zone != "" {
		longest += 2 * time.Hour // the most that daylight saving moves a clock
	}
	return longest
}

// LengthText writes a window's size, or its every, as a join file would.
func LengthText(d time.Duration, months int, weekly bool) string {
	switch {
	case months > 0:
		return fmt.Sprintf("%dmo", months)
	case weekly && d%Week == 0:
		return fmt.Sprintf("%dw", d/Week)
	case d == Day:
		return "1d"
	}
	return DurationText(d)
}

// WindowText writes the settings that say where windows start and end, as a join file would. It is
// empty for a join of another form.
func WindowText(w Window) string {
	text := "size: " + LengthText(w.Size, w.Months, w.Weekly)
	switch {
	case w == Window{}:
		return ""
	case w.Gap > 0:
		return "{gap: " + DurationText(w.Gap) + "}"
	case w.Every > 0 || w.EveryMonths > 0:
		text += ", every: " + LengthText(w.Every, w.EveryMonths, w.Weekly)
	}
	if w.Zone != "" {
		text += ", zone: " + w.Zone
	}
	return "{" + text + "}"
}

// ComputedFor returns the computed fields of a source that an expression may read, with those that they are made from.
func ComputedFor(source *Source, expression string) (read []Computed) {
	user := Computed{Expression: expression}
	for _, c := range slices.Backward(source.Compute) {
		if c.usedBy(user) || slices.ContainsFunc(read, c.usedBy) {
			read = append(read, c)
		}
	}
	return read
}

// updatesText writes the updates of w so that it differs from that of the settings now only if one of
// the two has none. Their period may change, but a reader must know whether a window gives several rows.
func updatesText(w, now Window) string {
	if w.Updates == 0 {
		return ""
	}
	return DurationText(cmp.Or(now.Updates, w.Updates))
}

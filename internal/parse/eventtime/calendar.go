package eventtime

import (
	"strings"
	"time"
)

// Fractions of a second are accepted after the seconds of any layout.
var calendarLayouts = []struct {
	layout string
	local  bool // it names no zone
}{
	{"2006-01-02", true},
	{"2006-01-02T15:04:05", true},
	{"2006-01-02T15:04:05Z07:00", false},
	{"2006-01-02T15:04:05Z0700", false},
	{"2006-01-02T15:04:05Z07", false},
	{"2006-01-02T15:04:05 Z07:00", false},
	{"2006-01-02T15:04:05 Z0700", false},
	{"2006-01-02T15:04:05 UTC", false},
	{"2006-01-02T15:04", true},
	{"2006-01-02T15:04Z07:00", false},
}

// ParseCalendar reads a date with the year first, and the time and zone
// after it if any. With no zone it is UTC.
func ParseCalendar(text []byte) (time.Time, bool) {
	t, _, ok := parseCalendar(text)
	return t, ok
}

// parseCalendar also reports whether the text names no zone.
func parseCalendar(text []byte) (t time.Time, local, ok bool) {
	if t.UnmarshalText(text) == nil {
		return t, false, true
	}
	normal := strings.Replace(strings.ToUpper(string(text)), "/", "-", 2)
	if date := len(time.DateOnly); len(normal) > date && normal[date] == ' ' {
		normal = normal[:date] + "T" + normal[date+1:]
	}
	for _, c := range calendarLayouts {
		if t, err := time.Parse(c.layout, normal); err == nil {
			return t, c.local, true
		}
	}
	return time.Time{}, false, false
}

// Package eventtime reads the times that records carry.
package eventtime

import (
	"bytes"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
)

// MaxAhead is how far past its arrival a record may be dated.
const MaxAhead = time.Hour

// Times in this range, plus or minus any wait, fit 64 bits of nanoseconds.
var (
	Earliest = time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC)
	Latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Parse reads the text of a time field. With a format, the standard
// spellings are not tried: one reading of a field is never mixed with another.
func Parse(text []byte, format string) (time.Time, bool) {
	text = bytes.TrimSpace(text)
	if len(text) > jsonscan.MaxNumberLength {
		return time.Time{}, false
	}
	if format != "" {
		return parseFormattedTime(string(text), format)
	}
	if t, ok := parseUnixTime(text); ok {
		return t, true
	}
	return ParseCalendar(text)
}

// parseFormattedTime refuses a zone that is given by a name alone, but for UTC
// and GMT: names are ambiguous, and the workers' own zones must decide nothing.
func parseFormattedTime(text, format string) (time.Time, bool) {
	t, err := timefmt.ParseInLocation(text, format, time.UTC)
	// The parser lets a day past the end of its month run on into the next.
	if t.Day() <= 3 && nonzeroDigits(timefmt.Format(t, format)) != nonzeroDigits(text) {
		return t, false
	}
	zone, offset := t.Zone()
	return t, err == nil && (offset != 0 || zone == "" || zone == "UTC" || zone == "GMT" || strings.Contains(format, "%z"))
}

// ReadsYear reports whether a time_format is a strftime pattern with a year in it.
func ReadsYear(format string) bool {
	sample := time.Date(2024, 11, 23, 10, 20, 30, 0, time.UTC)
	t, ok := parseFormattedTime(timefmt.Format(sample, format), format)
	return ok && t.Year() == sample.Year()
}

// parseUnixTime reads seconds, milliseconds, microseconds or nanoseconds since
// 1970. Up to 11 digits are seconds, and each 3 more the next smaller unit.
func parseUnixTime(text []byte) (time.Time, bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole := text[:jsonscan.LeadingDigits(text)]
	fraction, _ := bytes.CutPrefix(text[len(whole):], []byte("."))
	if len(whole) == 0 || len(whole) > 19 || !jsonscan.AllDigits(fraction) {
		return time.Time{}, false
	}
	var count uint64
	for _, digit := range whole {
		count = count*10 + uint64(digit-'0')
	}
	unit := uint64(time.Second)
	for limit := uint64(1e11); count >= limit && unit > 1; limit *= 1000 {
		unit /= 1000
	}
	overflow, nanos := bits.Mul64(count, unit)
	if overflow != 0 || nanos > math.MaxInt64-unit {
		return Latest, !negative
	}
	for _, digit := range fraction {
		unit /= 10
		nanos += uint64(digit-'0') * unit
	}
	if negative {
		return time.Unix(0, -int64(nanos)), true
	}
	return time.Unix(0, int64(nanos)), true
}

// Fractions of a second are accepted after the seconds of any layout.
var calendarLayouts = []string{
	"2006-01-02",
	"2006-01-02T15:04:05",
	"2006-01-02T15:04:05Z07:00",
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05 Z07:00",
	"2006-01-02T15:04:05 Z0700",
	"2006-01-02T15:04:05 UTC",
	"2006-01-02T15:04",
	"2006-01-02T15:04Z07:00",
}

// ParseCalendar reads a date with the year first, and the time and zone
// after it if any. With no zone it is UTC.
func ParseCalendar(text []byte) (time.Time, bool) {
	var t time.Time
	if t.UnmarshalText(text) == nil {
		return t, true
	}
	normal := strings.Replace(strings.ToUpper(string(text)), "/", "-", 2)
	if date := len(time.DateOnly); len(normal) > date && normal[date] == ' ' {
		normal = normal[:date] + "T" + normal[date+1:]
	}
	for _, layout := range calendarLayouts {
		if t, err := time.Parse(layout, normal); err == nil {
			return t, true
		}
	}
	return t, false
}

// nonzeroDigits returns what two spellings of one time in one format share.
func nonzeroDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '1' || r > '9' {
			return -1
		}
		return r
	}, text)
}

package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	// Day is the longest unit of a duration.
	Day = 24 * time.Hour
	// MaxDuration keeps sums of times and waits inside 64 bits of nanoseconds.
	MaxDuration = 3650 * Day
)

var leadingDays = regexp.MustCompile(`^([0-9.]+)d(.*)`)

// ParseDuration is time.ParseDuration with days and without negative values.
func ParseDuration(text string) (time.Duration, error) {
	days, rest := "0", text
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, rest = parts[1], "0s"+parts[2]
	}
	perDay, dayErr := time.ParseDuration(days + "h")
	d, err := time.ParseDuration(rest)
	if err := errors.Join(dayErr, err); err != nil {
		return 0, err
	}
	if d < 0 || perDay > MaxDuration/24 || d > MaxDuration-24*perDay {
		return 0, errors.New("out of range")
	}
	return 24*perDay + d, nil
}

// DurationText writes a duration as a join file would.
func DurationText(d time.Duration) string {
	if d > Day && d%Day == 0 {
		return fmt.Sprintf("%dd", d/Day)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

package eventtime

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/version"
)

// A number is plausible as a Unix time from the year 2000 on. From 2033 on, a count of seconds
// starts with 20, and so looks like a date.
const plausibleFrom, datelikeFrom = 946_684_800, 2_000_000_000

// suspects are the formats that can be mistaken for Unix times, likeliest first. A number is
// plausible in a format if it has that format's number of digits, and gives a year between from and
// lastPlausibleYear.
var suspects = []struct {
	format       Format
	digits, from int
}{
	{mustFormat("excel_days"), 5, 1980},
	{mustFormat("unix_days"), 5, 1980},
	{mustFormat("unix_days"), 4, 1980},
	{mustFormat("dotnet_ticks"), 18, 1980},
	{mustFormat("filetime"), 18, 1980},
	{mustFormat("%Y%m"), 6, 1980},
	{mustFormat("%Y%j"), 7, 1980},
	{mustFormat("%Y%m%d"), 8, 1900},
	{mustFormat("%Y%m%d%H"), 10, 1900},
	{mustFormat("%Y%m%d%H%M"), 12, 1900},
	{mustFormat("%Y%m%d%H%M%S"), 14, 1900},
	{mustFormat("%Y%m%d%H%M%S.%f"), 14, 1900},
	{mustFormat("%Y%m%d%H%M%S%f"), 17, 1900},
	{mustFormat("%y%m%d"), 6, 2000},
	{mustFormat("%y%m%d%H%M"), 10, 2000},
	{mustFormat("%y%m%d%H%M%S"), 12, 2000},
}

const lastPlausibleYear = 2065

func mustFormat(text string) Format {
	f, err := ParseFormat(text)
	if err != nil {
		panic(fmt.Sprintf("time_format %q %v", text, err))
	}
	return f
}

// checkUnit refuses a bare number that was probably not meant as a Unix time. t is the number read
// as a Unix time, in the unit step that its size suggests. The number is refused if t is
// implausible and one of the suspects gives a plausible time.
func checkUnit(text []byte, t time.Time, step time.Duration, arrival time.Time, rules version.Number) error {
	seconds := t.Unix()
	if plausibleFrom <= seconds && (seconds < datelikeFrom || !t.After(arrival.Add(365*day))) {
		return nil
	}
	setting, meant := suspect(text)
	if setting == "" {
		return nil
	}
	if unitNamed(setting) == nil {
		setting = strconv.Quote(setting)
	}
	remedy := fmt.Sprintf("if %s means %s, set time_format: %s", text, meant.Format(time.DateTime), setting)
	switch {
	case !inRange(t):
		return fmt.Errorf("%w: %s", errRange, remedy)
	case takesAnySize(rules):
		return nil
	}
	bySize := units[slices.IndexFunc(units, func(u unit) bool { return u.step == step })]
	return fmt.Errorf("is ambiguous: %s; if it means %s, set time_format: %s", remedy, t.UTC().Format(time.DateTime), bySize.name)
}

// suspect returns the format in which a number is plausible, if any, and its time there.
func suspect(text []byte) (string, time.Time) {
	digits := jsonscan.LeadingDigits(text)
	for i := range suspects {
		s := &suspects[i]
		var t time.Time
		var ok bool
		switch {
		case s.digits != digits:
		case s.format.unit != nil:
			t, ok = s.format.unit.parse(text, Zone{})
		default:
			t, ok = strptime(string(text), s.format.text)
		}
		if ok && s.from <= t.Year() && t.Year() <= lastPlausibleYear {
			return s.format.text, t
		}
	}
	return "", time.Time{}
}

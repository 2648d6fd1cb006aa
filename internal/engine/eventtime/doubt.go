package eventtime

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
)

// Doubt says that a bare number gives an implausible time when it is read by its
// size, and a plausible one in another format. It decides nothing.
type Doubt struct {
	// Format is the time_format that it is likely to be in.
	Format string

	value       string
	step        time.Duration // that it was read in
	read, meant time.Time
}

// Advice says what was read, and what to set on the named source.
func (d *Doubt) Advice(source string) string {
	as := units[slices.IndexFunc(units, func(u unit) bool { return u.step == d.step })]
	return fmt.Sprintf("the time is read as %s, so as %s: %s on source %s; if it is read rightly, set time_format: %s",
		as.words, d.read.UTC().Format(time.DateTime), d.remedy(), source, as.name)
}

func (d *Doubt) remedy() string {
	setting := d.Format
	if unitNamed(setting) == nil {
		setting = strconv.Quote(setting)
	}
	return fmt.Sprintf("if %s means %s, set time_format: %s", d.value, d.meant.Format(time.DateTime), setting)
}

// Unix times from 2000 are plausible. From 2033 their seconds look like dates.
const plausibleFrom, datelikeFrom = 946_684_800, 2_000_000_000

// suspects are the formats that are mistaken for Unix times, likeliest first. A
// number is plausible in one if it has as many digits, and falls between the
// year given and lastPlausibleYear.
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

// beyondDoubt is all that an ordinary Unix time pays.
func beyondDoubt(t time.Time) bool {
	seconds := t.Unix()
	return plausibleFrom <= seconds && seconds < datelikeFrom
}

// judge is the result of [Parser.Parse] for a number that its size makes t.
func judge(text []byte, t time.Time, step time.Duration, arrival time.Time) (time.Time, *Doubt, error) {
	var doubt *Doubt
	if t.Unix() < plausibleFrom || t.After(arrival.Add(365*day)) {
		if likely, meant := suspect(text); likely != "" {
			doubt = &Doubt{likely, string(text), step, t, meant}
		}
	}
	switch {
	case inRange(t):
		return t, doubt, nil
	case doubt != nil:
		return time.Time{}, nil, fmt.Errorf("%w: %s", errRange, doubt.remedy())
	}
	return time.Time{}, nil, errRange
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

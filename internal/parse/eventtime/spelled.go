package eventtime

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// spelled is a text that has the shape of one of the spellings.
type spelled struct {
	spelling *regexp.Regexp
	parts    []string
}

// part returns the named part of the text, or "" if the text lacks it.
func (s spelled) part(name string) string {
	if i := s.spelling.SubexpIndex(name); i >= 0 {
		return s.parts[i]
	}
	return ""
}

// number returns the named part as a number, or zero if the part is absent or is a word.
func (s spelled) number(name string) int {
	n, _ := strconv.Atoi(s.part(name))
	return n
}

func (s spelled) time(zone Zone) (time.Time, error) {
	wall, ok := s.wall()
	offset, sound := s.offset()
	switch name := s.part("name"); {
	case !ok || !sound:
		return time.Time{}, errSpelling
	case s.part("offset") != "" || strings.EqualFold(name, "UTC") || strings.EqualFold(name, "GMT") || name == "UT":
		return wall.Add(-offset), nil
	case name != "":
		return zone.named(wall, name)
	}
	return zone.at(wall), nil
}

// wall returns the date and time of day as if in UTC, if there is such a moment.
func (s spelled) wall() (time.Time, bool) {
	year, month, hour := s.number("year"), time.Month(s.number("month")), s.number("hour")
	if len(s.part("year")) == 2 { // as %y has it
		year = 1969 + (year+31)%100
	}
	for m := time.January; m <= time.December && month == 0; m++ {
		if calls(s.part("month"), m.String()) {
			month = m
		}
	}
	if half := s.part("half"); half != "" {
		if hour < 1 || hour > 12 {
			return time.Time{}, false
		}
		if hour %= 12; strings.EqualFold(half, "PM") {
			hour += 12
		}
	}
	nanos, _ := strconv.Atoi((s.part("fraction") + "000000000")[:9])
	date, minute, second, weekday := s.number("day"), s.number("minute"), s.number("second"), s.part("weekday")
	t := time.Date(year, month, date, hour, minute, second, nanos, time.UTC)
	return t, t.Month() == month && t.Day() == date && hour < 24 && minute < 60 && second < 60 &&
		(weekday == "" || calls(weekday, t.Weekday().String()))
}

// calls reports whether word is name or the first three letters of name, ignoring letter case.
func calls(word, name string) bool {
	return strings.EqualFold(word, name) || strings.EqualFold(word, name[:3])
}

// offset returns the text's offset from UTC, or zero if it has none, and reports whether the offset
// is valid.
func (s spelled) offset() (time.Duration, bool) {
	text := s.part("offset")
	sign := strings.IndexAny(text, "+-")
	if sign < 0 {
		return 0, true
	}
	digits, _ := strconv.Atoi((strings.ReplaceAll(text[sign+1:], ":", "") + "0000")[:6])
	hours, minutes, seconds := digits/10000, digits/100%100, digits%100
	offset := time.Duration(hours*3600+minutes*60+seconds) * time.Second
	if text[sign] == '-' {
		offset = -offset
	}
	return offset, hours < 24 && minutes < 60 && seconds < 60
}

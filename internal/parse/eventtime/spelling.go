package eventtime

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The parts of a spelling. Months that are numbers only ever follow the year.
const (
	weekdayPart  = `(?:(?P<weekday>[a-z]{3,9}),? )?`
	monthPart    = `(?P<month>[a-z]{3,9})`
	dayPart      = `(?P<day>\d\d?)`
	yearPart     = `(?P<year>\d{4})`
	fractionPart = `(?:[.,](?P<fraction>\d+))?`
	clockPart    = `(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)` + fractionPart + `)?(?:[ \x{202f}]?(?P<half>[ap]m))?`
	// After an offset, Go repeats the zone and may add its monotonic clock, Java
	// names it in brackets and JavaScript in parentheses. The offset decides.
	offsetPart = `(?P<offset>z|(?:gmt|utc)?[+-]\d\d(?::?\d\d){0,2})(?: [a-z]{3,5}| [+-]\d+)?(?: m=[+-][\d.]+| \(.+\)|(?:\[[^\]]+\])+)?`
	zonePart   = `(?: ?` + offsetPart + `| (?P<name>[a-z]{2,5}))?`
)

var spellings = []*regexp.Regexp{
	// 2024-03-04T11:00+01:00[Europe/Paris], 2024-03-04 10:00:00 +0000 UTC m=+1.69
	spelling(yearPart, `[-/](?P<month>\d\d?)[-/]`, dayPart, `(?:[t ]`, clockPart, zonePart, `)?`),
	// 20240304T100000Z
	spelling(yearPart, `(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?:(?P<second>\d\d)`, fractionPart, `)?`, zonePart),
	// Mon, 04 Mar 2024 10:00:00 GMT, 04/Mar/2024:10:00:00 +0000
	spelling(weekdayPart, dayPart, `[-/ ]`, monthPart, `[-/ ]`, yearPart, `(?:[ :]`, clockPart, zonePart, `)?`),
	// Monday, 04-Mar-24 10:00:00 GMT
	spelling(`(?P<weekday>[a-z]+day), `, dayPart, `-`, monthPart, `-(?P<year>\d\d) `, clockPart, zonePart),
	// Mon Mar 04 2024 11:00:00 GMT+0100 (Central European Standard Time), Mar 4, 2024, 10:00:00 AM
	spelling(weekdayPart, monthPart, ` +`, dayPart, `,? `, yearPart, `(?:,? `, clockPart, zonePart, `)?`),
	// Mon Mar 04 10:00:00 UTC 2024, Mon Mar  4 10:00:00 2024
	spelling(weekdayPart, monthPart, ` +`, dayPart, ` `, clockPart, zonePart, ` `, yearPart),
	// Mon Mar 04 10:00:00 2024 UTC
	spelling(weekdayPart, monthPart, ` +`, dayPart, ` `, clockPart, ` `, yearPart, zonePart),
}

func spelling(parts ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^` + strings.Join(parts, "") + `$`)
}

// dotnetDate has Unix milliseconds. Its offset only says where they were written.
var dotnetDate = regexp.MustCompile(`^\\?/Date\((-?\d{1,18})(?:[+-]\d{4})?\)\\?/$`)

// parseSpelling reads what programs print by default, beyond [ParseCalendar].
func parseSpelling(text string, zone Zone) (time.Time, error) {
	if found := dotnetDate.FindStringSubmatch(text); found != nil {
		millis, _ := strconv.ParseInt(found[1], 10, 64) // 18 digits fit
		return time.UnixMilli(millis), nil
	}
	for _, s := range spellings {
		if found := s.FindStringSubmatch(text); found != nil {
			return spelled{s, found}.time(zone)
		}
	}
	return time.Time{}, errSpelling
}

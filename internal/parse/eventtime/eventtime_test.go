package eventtime_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/version"
)

const ten = "2024-03-04T10:00:00Z"

var arrival = time.Date(2024, 3, 4, 12, 0, 0, 0, time.UTC)

func newParser(t *testing.T, timeFormat, zone string) *eventtime.Parser {
	t.Helper()
	f, err := eventtime.ParseFormat(timeFormat)
	if err != nil {
		t.Fatalf("time_format %q %v", timeFormat, err)
	}
	z, err := eventtime.LoadZone(zone)
	if err != nil {
		t.Fatalf("time_zone %q %v", zone, err)
	}
	return &eventtime.Parser{Format: f, Zone: z}
}

// reading is a text, and either its time in RFC 3339 or words of its error.
type reading struct{ format, zone, text, want string }

func (r reading) check(t *testing.T, arrival time.Time, rules version.Number) {
	t.Helper()
	got, err := newParser(t, r.format, r.zone).Parse([]byte(r.text), arrival, rules)
	if want, notTime := time.Parse(time.RFC3339, r.want); notTime != nil {
		if err == nil || !strings.Contains(err.Error(), r.want) {
			t.Errorf("%+v, rules %d: got %v, %v", r, rules, got.UTC(), err)
		}
	} else if err != nil || !got.Equal(want) {
		t.Errorf("%+v, rules %d: got %v, %v", r, rules, got.UTC(), err)
	}
}

func checkAll(t *testing.T, readings []reading) {
	t.Helper()
	for _, r := range readings {
		r.check(t, arrival, version.Newest)
	}
}

func TestWhatBothRulesRead(t *testing.T) {
	for _, r := range []reading{
		{text: "2024-03-04T10:00:00.000Z", want: ten},
		{text: "2024-03-04T11:00+01:00", want: ten},
		{text: "2024-03-04T11:00:00.0000000+01:00", want: ten},
		{text: "2024-03-04 10:00:00.000000+00:00", want: ten},
		{text: "2024-03-04 10:00:00,000", want: ten},
		{text: "2024-03-04 11:00:00+01", want: ten},
		{text: " 1709546400000 ", want: ten},
		{format: "%m/%d/%Y %I:%M:%S %p %z", text: "3/4/2024 11:00:00 AM +01:00", want: ten},
		{format: "%d/%m/%Y %H:%M %Z", text: "04/03/2024 10:00 GMT", want: ten},
		{format: "%d/%m/%Y", text: "30/02/2024", want: "does not fit"},
		{text: "0001-01-01T00:00:00Z", want: "not between the years"},
	} {
		r.check(t, arrival, version.First)
		r.check(t, arrival, version.Newest)
	}
}

func TestWhatOnlyTheSecondRulesRead(t *testing.T) {
	const withFraction = "%d/%m/%Y %H:%M:%S.%f"
	for _, r := range []reading{
		{text: "2024-03-04T11:00:00+01:00[Europe/Paris]", want: ten},
		{text: "2024-03-04T10:00Z[UTC]", want: ten},
		{text: "2024-03-04T11:00:00+01:00[Europe/Paris][u-ca=iso8601]", want: ten},
		{text: "Mon Mar 04 10:00:00 UTC 2024", want: ten},
		{text: "Mon Mar 04 15:30:00 GMT+05:30 2024", want: ten},
		{text: "Mar 4, 2024, 10:00:00\u202fAM", want: ten},
		{text: "March 4, 2024 12:30 AM", want: "2024-03-04T00:30:00Z"},
		{text: "Mar 4, 2024 1:00:00 PM", want: "2024-03-04T13:00:00Z"},
		{text: "2024-03-04 10:00:00 +0000 UTC m=+1.69", want: ten},
		{text: "2024-03-04 04:00:00.123456789 -0600 CST", want: "2024-03-04T10:00:00.123456789Z"},
		{text: "2024-03-04 15:45:00 +0545 +0545 m=-0.000000001", want: ten},
		{text: "/Date(1709546400000)/", want: ten},
		{text: `\/Date(1709546400000+0100)\/`, want: ten},
		{text: "/Date(-1000)/", want: "1969-12-31T23:59:59Z"},
		{text: "20240304T100000Z", want: ten},
		{text: "20240304T110000.5+0100", want: "2024-03-04T10:00:00.5Z"},
		{text: "Mon Mar 04 2024 11:00:00 GMT+0100 (Mitteleuropäische Normalzeit)", want: ten},
		{text: "Mon Mar 04 2024", want: "2024-03-04T00:00:00Z"},
		{text: "2024-03-04 10:09:21+00:09:21", want: ten},
		{text: "Mon Mar 04 10:00:00.25 2024 UTC", want: "2024-03-04T10:00:00.25Z"},
		{text: "Mon, 04 Mar 2024 10:00:00 GMT", want: ten},
		{text: "Monday, 04-Mar-24 10:00:00 GMT", want: ten},
		{text: "Sunday, 06-Nov-94 08:49:37 GMT", want: "1994-11-06T08:49:37Z"},
		{text: "Mon Mar  4 10:00:00 2024", want: ten},
		{text: "Mon, 4 Mar 2024 05:00:00 -0500 (EST)", want: ten},
		{text: "04/Mar/2024:11:00:00 +0100", want: ten},
		{text: "2024/3/4 10:00:00", want: ten},
		{format: withFraction, text: "04/03/2024 10:00:00", want: ten},
		{format: withFraction, text: "01/03/2024 10:00:00.1234567", want: "2024-03-01T10:00:00.1234567Z"},
		{format: "%F %T,%f%z", text: "2024-03-04 11:00:00+0100", want: ten},
	} {
		r.check(t, arrival, version.Newest)
		r.want = "time_format"
		r.check(t, arrival, version.First)
	}
}

func TestNothingIsGuessed(t *testing.T) {
	checkAll(t, []reading{
		{text: "03/04/2024 10:00:00", want: "time_format"},
		{text: "3/24/2024 10:00:00 AM +00:00", want: "time_format"},
		{text: "04-Mar-24 10:00:00", want: "time_format"},
		{text: "Tue, 04 Mar 2024 10:00:00 GMT", want: "time_format"},
		{text: "30 Feb 2024 10:00:00 GMT", want: "time_format"},
		{text: "04 Mai 2024", want: "time_format"},
		{text: "2024-13-04 10:00:00 +0000 UTC", want: "time_format"},
		{text: "20240304T240000Z", want: "time_format"},
		{text: "20240304T100000+0160", want: "time_format"},
		{text: "Mar 4, 2024 13:00 PM", want: "time_format"},
		{text: "2024-03-04T11:00:00[Europe/Paris]", want: "time_format"},
		{text: "2024-03-04 10:00:00+00 BC", want: "time_format"},
		{text: "/Date(999999999999999999)/", want: "not between the years"},
		{text: "Mon Mar 04 04:00:00 CST 2024", want: "CST, which is ambiguous: set time_zone"},
		{format: "%F %R %Z", text: "2024-03-04 04:00 CST", want: "CST, which is ambiguous: set time_zone"},
		{format: "%d/%m/%Y", text: ten, want: "does not fit"},
	})
}

func TestNamedUnits(t *testing.T) {
	checkAll(t, []reading{
		{format: "unix_days", text: "19786", want: "2024-03-04T00:00:00Z"},
		{format: "unix_days", text: "-1.5", want: "1969-12-30T12:00:00Z"},
		{format: "unix_s", text: "1709546400.123456789", want: "2024-03-04T10:00:00.123456789Z"},
		{format: "unix_ms", text: "1500", want: "1970-01-01T00:00:01.5Z"},
		{format: "unix_us", text: "1709546400000000", want: ten},
		{format: "unix_ns", text: "1709546400000000001", want: "2024-03-04T10:00:00.000000001Z"},
		{format: "dotnet_ticks", text: "638451432000000000", want: ten},
		{format: "dotnet_ticks", text: "638451468000000000", want: "2024-03-04T11:00:00Z"},
		{format: "filetime", text: "133540200000000000", want: ten},
		{format: "excel_days", text: "45355.416666666664", want: ten},
		{format: "excel_days", text: "45355.4166666667", want: ten},
		{format: "unix_s", text: "1709546400000", want: "not between the years"},
		{format: "unix_days", text: "9999999999999999999", want: "not between the years"},
		{format: "unix_s", text: "-9999999999999999999", want: "not between the years"},
		{format: "unix_ms", text: ten, want: `does not fit time_format "unix_ms"`},
	})
}

func TestZones(t *testing.T) {
	const paris = "Europe/Paris"
	checkAll(t, []reading{
		{"", paris, "2024-03-04 11:00", ten},
		{"", paris, "2024-03-04", "2024-03-03T23:00:00Z"},
		{"", paris, "20240304T110000", ten},
		{"", paris, "2100-07-01 12:00", "2100-07-01T10:00:00Z"},
		{"%d.%m.%Y %R", paris, "04.03.2024 11:00", ten},
		{"excel_days", paris, "45355.458333333336", ten},
		{"dotnet_ticks", paris, "638451468000000000", ten},

		{"", paris, ten, ten},
		{"", paris, "2024-03-04 10:00:00 UTC", ten},
		{"", paris, "Mon, 04 Mar 2024 10:00:00 GMT", ten},
		{"", paris, "1709546400", ten},
		{"unix_s", paris, "1709546400", ten},
		{"%s", paris, "1709546400", ten},
		{"%F %R%z", paris, "2024-03-04 10:00Z", ten},

		// Repeated and skipped hours, on both sides of Greenwich, and a skipped day.
		{"", paris, "2024-10-27 02:30", "2024-10-27T00:30:00Z"},
		{"", paris, "2024-10-27 03:00", "2024-10-27T02:00:00Z"},
		{"", paris, "2024-03-31 02:30", "2024-03-31T01:30:00Z"},
		{"", "America/New_York", "2024-11-03 01:30", "2024-11-03T05:30:00Z"},
		{"", "America/New_York", "2024-03-10 02:30", "2024-03-10T07:30:00Z"},
		{"", "Pacific/Apia", "2011-12-30 12:00", "2011-12-30T22:00:00Z"},

		{"", "America/Chicago", "Mon Mar 04 04:00:00 CST 2024", ten},
		{"", "Asia/Shanghai", "Mon Mar 04 18:00:00 CST 2024", ten},
		{"%F %R %Z", paris, "2024-10-27 02:30 CET", "2024-10-27T01:30:00Z"},
		{"", paris, "Mon Mar 04 04:00:00 CST 2024", "not what time_zone Europe/Paris had then"},
	})
}

func TestPatternWithoutAYearTakesTheNearest(t *testing.T) {
	const syslog = "%b %e %H:%M:%S"
	for arrived, r := range map[string]reading{
		"2024-03-04T12:00:00Z": {syslog, "Europe/Paris", "Mar  4 11:00:00", ten},
		"2025-01-01T00:00:05Z": {syslog, "", "Dec 31 23:59:59", "2024-12-31T23:59:59Z"},
		"2024-12-31T23:59:59Z": {syslog, "", "Jan  1 00:00:01", "2025-01-01T00:00:01Z"},
		"2026-01-10T00:00:00Z": {syslog, "", "Feb 29 10:00:00", "2024-02-29T10:00:00Z"},
		"2024-03-01T00:00:00Z": {syslog, "", "Feb 30 10:00:00", `does not fit time_format "%b %e`},
		"2024-03-05T00:00:00Z": {"%m%d %T.%f", "", "0304 10:00:00", ten},
		"0001-01-01T00:00:00Z": {syslog, "", "Feb 29 10:00:00", "2000-02-29T10:00:00Z"},
	} {
		arrival, err := time.Parse(time.RFC3339, arrived)
		if err != nil {
			t.Fatal(err)
		}
		r.check(t, arrival, version.Newest)
	}
}

// A leading space has a number read the long way.
func TestUsualUnixTimesAreReadLikeOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"", "unix_s", "unix_ms", "unix_us", "filetime"} {
		f, err := eventtime.ParseFormat(name)
		if err != nil {
			t.Fatal(err)
		}
		parser := eventtime.Parser{Format: f}
		for range 3000 {
			text := strconv.AppendInt(nil, 9e17+random.Int64N(12e17), 10)[:9+random.IntN(9)]
			if random.IntN(3) == 0 {
				text[random.IntN(len(text))] = "./: \xb0"[random.IntN(5)]
			}
			got, err := parser.Parse(text, time.Time{}, version.Newest)
			want, wantErr := parser.Parse(append([]byte(" "), text...), time.Time{}, version.Newest)
			if got.String() != want.String() || (err == nil) != (wantErr == nil) {
				t.Fatalf("%q as %q: got %v, %v, want %v, %v", text, name, got, err, want, wantErr)
			}
		}
	}
}

package eventtime_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/version"
)

func TestAmbiguousNumberNamesTheFormat(t *testing.T) {
	for text, want := range map[string]string{
		"638451432000000000": "dotnet_ticks",
		"638451468000000000": "dotnet_ticks",
		"133540200000000000": "filetime",
		"18442":              "unix_days",
		"19786":              "unix_days",
		"45355.5":            "excel_days",
		"20240304":           "%Y%m%d",
		"2024030410":         "%Y%m%d%H",
		"202403041000":       "%Y%m%d%H%M",
		"240304100000":       "%y%m%d%H%M%S",

		"0": "", "150": "", "-19786": "", "828124615": "", "828124615000": "", "1709546400": "", "1709546400000000000": "", "4102444800": "",
	} {
		_, err := new(eventtime.Parser).Parse([]byte(text), arrival, version.Newest)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(strings.ReplaceAll(err.Error(), `"`, ""), "time_format: "+want+";") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAmbiguousNumberGivesBothReadings(t *testing.T) {
	_, err := new(eventtime.Parser).Parse([]byte("202403041000"), arrival, version.Newest)
	const want = `is ambiguous: if 202403041000 means 2024-03-04 10:00:00, set time_format: "%Y%m%d%H%M"; if it means 1976-05-31 15:04:01, set time_format: unix_ms`
	if err == nil || err.Error() != want {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestReplayOfEarlierVersionsGoesBySize(t *testing.T) {
	for _, rules := range []version.Number{version.First, version.Second} {
		if got, err := new(eventtime.Parser).Parse([]byte("20240304"), arrival, rules); err != nil || !got.Equal(time.Unix(20240304, 0)) {
			t.Errorf("version %d: got %v, %v", rules, got, err)
		}
	}
}

func TestNumberOutOfRangeNamesTheFormat(t *testing.T) {
	_, err := new(eventtime.Parser).Parse([]byte("20240304100000"), arrival, version.Newest)
	if err == nil || !strings.Contains(err.Error(), `time_format: "%Y%m%d%H%M%S"`) {
		t.Errorf("got %v", err)
	}
}

func TestNamedUnitIsNeverAmbiguous(t *testing.T) {
	if got, err := newParser(t, "unix_s", "").Parse([]byte("19786"), arrival, version.Newest); err != nil || got.Unix() != 19786 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestOrdinaryTimesAllocateNothing(t *testing.T) {
	p := newParser(t, "", "Europe/Paris")
	for _, text := range [][]byte{[]byte("1709546400000"), []byte("150"), []byte(ten)} {
		if n := testing.AllocsPerRun(10, func() { _, _ = p.Parse(text, arrival, version.Newest) }); n > 0 {
			t.Errorf("%s takes %v allocations", text, n)
		}
	}
}

package eventtime_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/format"
)

func TestDoubtNamesTheFormat(t *testing.T) {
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
		for _, rules := range []format.Version{format.First, format.Second} {
			_, doubt, err := new(eventtime.Parser).Parse([]byte(text), arrival, rules)
			var got string
			if doubt != nil {
				got = doubt.Format
			}
			if err != nil || got != want {
				t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
			}
		}
	}
}

func TestAdviceGivesBothReadings(t *testing.T) {
	_, doubt, _ := new(eventtime.Parser).Parse([]byte("202403041000"), arrival, format.Second)
	const want = `the time is read as Unix milliseconds, so as 1976-05-31 15:04:01: if 202403041000 means 2024-03-04 10:00:00, ` +
		`set time_format: "%Y%m%d%H%M" on source a; if it is read rightly, set time_format: unix_ms`
	if got := doubt.Advice("a"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNumberOutOfRangeNamesTheFormat(t *testing.T) {
	_, _, err := new(eventtime.Parser).Parse([]byte("20240304100000"), arrival, format.Second)
	if err == nil || !strings.Contains(err.Error(), `time_format: "%Y%m%d%H%M%S"`) {
		t.Errorf("got %v", err)
	}
}

func TestNamedUnitIsNotDoubted(t *testing.T) {
	if _, doubt, err := newParser(t, "unix_s", "").Parse([]byte("19786"), arrival, format.Second); doubt != nil || err != nil {
		t.Errorf("got %v, %v", doubt, err)
	}
}

func TestOrdinaryTimesAllocateNothing(t *testing.T) {
	p := newParser(t, "", "Europe/Paris")
	for _, text := range [][]byte{[]byte("1709546400000"), []byte("150"), []byte(ten)} {
		if n := testing.AllocsPerRun(10, func() { _, _, _ = p.Parse(text, arrival, format.Second) }); n > 0 {
			t.Errorf("%s takes %v allocations", text, n)
		}
	}
}

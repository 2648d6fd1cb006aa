package record_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

const timed = `name: x
key: id
sources: {a: {time: t, time_format: "%b %e %H:%M:%S", time_zone: Europe/Paris}, b: {time: t}}`

func dated(source, value string) *record.Record {
	return &record.Record{Source: source, Data: []byte(`{"id":1,"t":` + value + `}`)}
}

func march(year int) time.Time { return time.Date(year, 3, 4, 10, 0, 0, 0, time.UTC) }

func TestYearIsNearestToTheStoredTimeOrElseToNow(t *testing.T) {
	reader, rec := newReader(t, timed), dated("a", `"Mar  4 11:00:00"`)
	reader.Now = march(2030)
	if found := reader.Read(rec); !found.Time.Equal(march(2030)) {
		t.Errorf("with no stored time, got %v %s", found.Time, found.Detail)
	}
	rec.Stored = march(2024).AddDate(0, 2, 0)
	if found := reader.Read(rec); !found.Time.Equal(march(2024)) {
		t.Errorf("got %v %s", found.Time, found.Detail)
	}
}

func TestReaderKeepsToItsRules(t *testing.T) {
	reader, rec := newReader(t, timed), dated("b", `"\/Date(1709546400000)\/"`)
	if found := reader.Read(rec); !found.Time.Equal(march(2024)) {
		t.Errorf("got %v %s", found.Time, found.Detail)
	}
	reader.Replay(version.First)
	if found := reader.Read(rec); found.Reason != record.Invalid || !found.Time.IsZero() {
		t.Errorf("the first rules gave %v, and reason %q", found.Time, found.Reason)
	}
}

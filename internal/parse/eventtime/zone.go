package eventtime

import (
	"archive/zip"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// zoneData is release 2025c of the IANA database, which is in the public domain,
// as Go compiles it to lib/time/zoneinfo.zip. Package time/tzdata would not do: it
// yields to the machine's own files, and two workers must never disagree.
//
// A replay must read times as the first run did, so newer data is a new rule of deciding.
//
//go:embed zoneinfo.zip
var zoneData string

// Zone is a time_zone. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// LoadZone returns the zone with an IANA name, or UTC if name is empty. An error's text completes a
// sentence that starts "time_zone X".
func LoadZone(name string) (Zone, error) {
	if name == "" {
		return Zone{}, nil
	}
	archive, err := zip.NewReader(strings.NewReader(zoneData), int64(len(zoneData)))
	if err != nil {
		return Zone{}, err
	}
	if data, err := fs.ReadFile(archive, name); err == nil {
		location, err := time.LoadLocationFromTZData(name, data)
		return Zone{location}, err
	}
	loose := strings.ReplaceAll(name, " ", "_")
	for _, file := range archive.File {
		if strings.EqualFold(loose, file.Name) || strings.EqualFold(path.Base(loose), path.Base(file.Name)) {
			return Zone{}, fmt.Errorf("is not an IANA name: did you mean %s?", file.Name)
		}
	}
	return Zone{}, errors.New("is not an IANA name: use one such as Europe/Paris, America/New_York or UTC")
}

// at returns the instant at which the zone's clocks showed the date and time that wall has in UTC.
// If the clocks showed that time twice, at returns the first instant. A time that the clocks
// skipped is moved forward.
func (z Zone) at(wall time.Time) time.Time {
	if z.location == nil {
		return wall
	}
	before, after := z.byOffsetAt(wall, -day), z.byOffsetAt(wall, day)
	if !shows(before, wall) && shows(after, wall) {
		return after
	}
	return before
}

// named is like at, for a time that is written with a zone's abbreviation, such as CST. Different
// zones share abbreviations, so the abbreviation must be the one that z used at that time.
func (z Zone) named(wall time.Time, abbreviation string) (time.Time, error) {
	if z.location == nil {
		return time.Time{}, fmt.Errorf("names its zone only as %s, which is ambiguous: set time_zone to the one meant, such as America/Chicago", abbreviation)
	}
	for _, shift := range []time.Duration{-day, day} {
		t := z.byOffsetAt(wall, shift)
		if name, _ := t.Zone(); name == abbreviation && shows(t, wall) {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("names its zone as %s, which is not what time_zone %s had then: correct time_zone, or write the time with its offset", abbreviation, z.location)
}

// byOffsetAt reads wall by the offset that the zone had a while before or after it.
func (z Zone) byOffsetAt(wall time.Time, shift time.Duration) time.Time {
	_, offset := wall.Add(shift).In(z.location).Zone()
	return wall.Add(-time.Duration(offset) * time.Second).In(z.location)
}

// shows reports whether t shows in its own zone what wall shows in UTC.
func shows(t, wall time.Time) bool {
	_, offset := t.Zone()
	return t.Unix()+int64(offset) == wall.Unix()
}

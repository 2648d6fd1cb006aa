package mark

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Period is how often a mark saves its counts as a [Baseline]. An event is recent if it lies in the
// current period or the previous period, so it stays recent for five to ten minutes.
const Period = 5 * time.Minute

// Recent lets a reader of the mark distinguish recent events from old events. No decision of the
// join depends on it. Its slices and maps are replaced, never changed.
type Recent struct {
	// Baselines has a baseline for each recent period in which the shard has read from its log,
	// oldest first.
	Baselines []Baseline `json:"baselines,omitempty"`
	// Heard is in the order of [Counts.Sources].
	Heard []Heard `json:"heard,omitempty"`
	// Loaded is the server's time when the shard last got further with a table's load.
	Loaded time.Time `json:"loaded,omitzero"`
	// Copies has, for each copied table, a checksum of what this shard's copy holds now, followed
	// by a checksum of what the copy held during the last pause in its changes.
	Copies map[string][]tablestats.Copy `json:"copies,omitempty"`
}

// Baseline has the [Mark.Fates] as they stood when a period began.
type Baseline struct {
	Start   time.Time `json:"start"`
	Sources []Fates   `json:"sources"`
	Lapses
	// Losses is in the order of [Counts.Sources]. It is nil in a baseline of version 2.
	Losses []Losses `json:"losses,omitempty"`
	// File is the shard's settings from then on. A change of settings begins a baseline too.
	File string `json:"file,omitempty"`
	// Rows is as in [Counts], and Absent has each source's. Version 2 has neither.
	Rows   uint64   `json:"rows,omitempty"`
	Absent []uint64 `json:"absent,omitempty"`
}

// Lapses count the events that may have made a row wrong without causing a dead letter.
type Lapses struct {
	// Forgotten is as in [Statistics].
	Forgotten uint64 `json:"forgotten,omitempty"`
	// LateChanges is in the order of the tables.
	LateChanges []uint64 `json:"late_changes,omitempty"`
}

// RecentLapses returns the lapses that are recent at the given time.
func (s *Statistics) RecentLapses(now time.Time) Lapses {
	recent, old := s.lapses(), s.lapses()
	if at := slices.IndexFunc(s.Recent.Baselines, func(b Baseline) bool { return b.isRecent(now) }); at >= 0 {
		old = s.Recent.Baselines[at].Lapses
	}
	recent.Forgotten -= min(old.Forgotten, recent.Forgotten)
	for i := range min(len(old.LateChanges), len(recent.LateChanges)) {
		recent.LateChanges[i] -= min(old.LateChanges[i], recent.LateChanges[i])
	}
	return recent
}

func (s *Statistics) lapses() Lapses {
	lapses := Lapses{Forgotten: s.Forgotten}
	for _, t := range s.Tables {
		lapses.LateChanges = append(lapses.LateChanges, t.LateChanges)
	}
	return lapses
}

// Heard has the log time, in Unix seconds, at which a source's count of records rose to In.
type Heard struct {
	In uint64 `json:"in,omitempty"`
	At int64  `json:"at,omitempty"`
}

// OldFates is [Mark.Fates] without what is recent at the given time.
func (m *Mark) OldFates(join *spec.Spec, now time.Time) []Fates {
	for _, baseline := range m.Recent.Baselines {
		if baseline.isRecent(now) && len(baseline.Sources) == len(FateNames(join)) {
			return baseline.Sources
		}
	}
	return m.Fates(join)
}

func (b Baseline) isRecent(now time.Time) bool { return now.Sub(b.Start) < 2*Period }

// BeginReading takes a new baseline if a new period has begun by the server's time, or if the
// shard has other settings. Call it before entries are counted.
func (m *Mark) BeginReading(join *spec.Spec, now time.Time) {
	start, kept := now.Truncate(Period).UTC(), m.Recent.Baselines
	if last := len(kept) - 1; last >= 0 && !start.After(kept[last].Start) && kept[last].Losses != nil {
		if kept[last].File == m.File {
			return
		}
		// However often the settings change, a period keeps only its first baseline and its last.
		if start = kept[last].Start; last > 0 && kept[last-1].Start.Equal(start) {
			kept = kept[:last]
		}
	}
	next := Baseline{Start: start, Sources: m.Fates(join), Lapses: m.lapses(), Losses: m.losses(), File: m.File, Rows: m.Counts.Rows}
	for _, c := range m.Counts.Sources {
		next.Absent = append(next.Absent, c.Absent)
	}
	all := slices.Concat(kept, []Baseline{next})
	m.Recent.Baselines = slices.DeleteFunc(all, func(b Baseline) bool { return !b.isRecent(now) })
}

// EndReading notes which sources have had new records. Call it after entries are counted,
// with the stamp of the last entry.
func (s *Statistics) EndReading(stamp time.Time) {
	heard := make([]Heard, len(s.Counts.Sources))
	copy(heard, s.Recent.Heard)
	for i, c := range s.Counts.Sources {
		if c.In != heard[i].In {
			heard[i] = Heard{c.In, stamp.Unix()}
		}
	}
	s.Recent.Heard = heard
}

// HeardAt returns the log time of a source's last record, or zero if that is not known.
func (r Recent) HeardAt(source int) time.Time {
	if source >= len(r.Heard) || r.Heard[source].At == 0 {
		return time.Time{}
	}
	return time.Unix(r.Heard[source].At, 0).UTC()
}

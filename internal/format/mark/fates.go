package mark

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Fates sum up what became of a source's or a table's records. The join's health is judged by them.
type Fates struct {
	// In leaves out the records that the join file asks to ignore.
	In uint64 `json:"in,omitempty"`
	// Fine records have joined, or were dropped as the join file asks.
	Fine uint64 `json:"fine,omitempty"`
	Dead uint64 `json:"dead,omitempty"`
	// Unmatched records have timed out, and are dead or dropped.
	Unmatched uint64 `json:"unmatched,omitempty"`
	Overflow  uint64 `json:"overflow,omitempty"`
	// Missed and Unsure come from the router, so every shard has the count of the whole join.
	Missed uint64 `json:"missed,omitempty"`
	Unsure uint64 `json:"unsure,omitempty"`
}

// Fates returns the fates of all records since the join was created, in the order of [FateNames].
func (m *Mark) Fates(join *spec.Spec) []Fates {
	names, counts := FateNames(join), slices.Concat(m.Counts.Sources, m.Counts.Tables)
	fates := make([]Fates, len(names))
	for i := range min(len(names), len(counts)) {
		fates[i] = counts[i].fates()
		if i < len(join.Sources) && join.Sources[i].Pick != "" { // its drops have mostly lost to another record, which is no fault
			fates[i].Unmatched -= counts[i].Dropped
		}
		for cursor := range m.Routed.Of(names[i]) {
			fates[i].Missed += cursor.Missed
			fates[i].Unsure += cursor.Unsure
		}
	}
	return fates
}

// FateNames returns the names of the sources, an empty one for all unknown names, and
// those of the tables.
func FateNames(join *spec.Spec) []string {
	return slices.Insert(spec.InputNames(join), len(join.Sources), "")
}

func (s *SourceCounts) fates() Fates {
	dead := func(reason record.Reason) uint64 { return s.Dead[slices.Index(Reasons[:], reason)] }
	f := Fates{Fine: s.Joined + s.Dropped, Unmatched: s.Dropped + dead(record.TimedOut), Overflow: dead(record.Overflow)}
	for _, n := range s.Dead {
		f.Dead += n
	}
	f.In = f.Fine + f.Dead + s.Lost + s.Waiting() - s.Evicted
	// A record has not fared well if its row is a dead letter.
	rows := min(s.RowLetters(), s.Joined)
	f.Fine, f.Dead = f.Fine-rows, f.Dead+rows
	return f
}

// Plus adds the fates of another shard.
func (f Fates) Plus(g Fates) Fates {
	return Fates{
		f.In + g.In, f.Fine + g.Fine, f.Dead + g.Dead, f.Unmatched + g.Unmatched, f.Overflow + g.Overflow,
		max(f.Missed, g.Missed), max(f.Unsure, g.Unsure),
	}
}

// Since returns what has been added to earlier fates.
func (f Fates) Since(old Fates) Fates {
	return Fates{
		rise(f.In, old.In), rise(f.Fine, old.Fine), rise(f.Dead, old.Dead), rise(f.Unmatched, old.Unmatched), rise(f.Overflow, old.Overflow),
		rise(f.Missed, old.Missed), rise(f.Unsure, old.Unsure),
	}
}

// rise returns how much a count has grown, or zero if worker resume has lowered the count.
func rise(now, then uint64) uint64 { return now - min(then, now) }

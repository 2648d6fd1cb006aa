package mark

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// Fates are those counts of a source that its health is judged by.
type Fates struct {
	// In leaves out the records that the join file asks to ignore.
	In uint64 `json:"in,omitempty"`
	// Fine records have joined, or were dropped as the join file asks.
	Fine uint64 `json:"fine,omitempty"`
	Dead uint64 `json:"dead,omitempty"`
	// Unmatched records have timed out, and are dead or dropped.
	Unmatched uint64 `json:"unmatched,omitempty"`
	Overflow  uint64 `json:"overflow,omitempty"`
	// Missed and Unsure are the router's, so every shard has the whole join's.
	Missed uint64 `json:"missed,omitempty"`
	Unsure uint64 `json:"unsure,omitempty"`
}

// Fates returns each source's fates since the join was created.
func (m *Mark) Fates(join *spec.Spec) []Fates {
	fates := make([]Fates, len(m.Counts.Sources))
	for i, c := range m.Counts.Sources {
		dead := func(reason record.Reason) uint64 { return c.Dead[slices.Index(Reasons[:], reason)] }
		f := Fates{Fine: c.Joined + c.Dropped, Unmatched: c.Dropped + dead(record.TimedOut), Overflow: dead(record.Overflow)}
		for _, n := range c.Dead {
			f.Dead += n
		}
		f.In = f.Fine + f.Dead + c.Lost + c.Waiting() - c.Evicted
		if i < len(join.Sources) {
			for cursor := range m.Routed.Of(join.Sources[i].Name) {
				f.Missed, f.Unsure = f.Missed+cursor.Missed, f.Unsure+cursor.Unsure
			}
		}
		fates[i] = f
	}
	return fates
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
	rise := func(now, then uint64) uint64 { return now - min(then, now) } // worker resume can take counts back
	return Fates{
		rise(f.In, old.In), rise(f.Fine, old.Fine), rise(f.Dead, old.Dead), rise(f.Unmatched, old.Unmatched), rise(f.Overflow, old.Overflow),
		rise(f.Missed, old.Missed), rise(f.Unsure, old.Unsure),
	}
}

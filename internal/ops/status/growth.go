package status

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Growth is how far a join has come in raising its number of shards.
type Growth struct {
	names.Growth
	// Ready counts the shards that have their share of the keys, out of To.
	Ready int `json:"ready"`
}

func growthOf(topology names.Topology, shards []Shard) *Growth {
	if !topology.HasGrown() {
		return nil
	}
	last, _ := topology.Unfinished()
	g := &Growth{Growth: last}
	for _, s := range shards {
		if s.Mark.Shards >= g.To {
			g.Ready++
		}
	}
	return g
}

// UnderWay reports whether there is a growth, and it is not finished.
func (g *Growth) UnderWay() bool { return g != nil && g.Finished.IsZero() }

func (g *Growth) phase() *Phase {
	detail := fmt.Sprintf("from %d to %d shards, of which %d have their keys", g.From, g.To, g.Ready)
	return &Phase{"growing", detail, new(100 * g.Ready / g.To)}
}

// passedNotes says which inputs have had a producer that hashes by an earlier number of shards.
func (r *Report) passedNotes() (notes []string) {
	if r.Growth == nil {
		return nil
	}
	for i, name := range spec.InputNames(r.Settings) {
		var passed uint64
		for _, s := range r.Shards {
			passed += s.Mark.Counts.Source(i).Passed
		}
		if passed > 0 {
			notes = append(notes, fmt.Sprintf("%s: %s passed on to another shard: if that keeps rising, have the producer hash by %d shards",
				name, term.CountOf(passed, "record"), r.Growth.To))
		}
	}
	return notes
}

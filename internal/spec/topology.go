package spec

import "github.com/jetjoin/jetjoin/internal/names"

// TopologyOf returns the shards of a join. Their number is fixed in its stored settings,
// and a file with another number is refused.
func TopologyOf(s *Spec) names.Topology { return names.NewTopology(s.Name, s.Shards) }

// WithShards returns the settings with a number of shards. It copies them if they have another.
func WithShards(s *Spec, shards int) *Spec {
	if s.Shards == shards {
		return s
	}
	changed := *s
	changed.Shards = shards
	return &changed
}

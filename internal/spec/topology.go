package spec

import "github.com/jetjoin/jetjoin/internal/names"

// TopologyOf returns the shards of a join. It knows nothing of how the join came by that number.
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

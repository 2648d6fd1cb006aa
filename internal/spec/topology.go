package spec

import "github.com/jetjoin/jetjoin/internal/names"

// TopologyOf returns the shards of a join. Their number is fixed in its stored settings,
// and a file with another number is refused.
func TopologyOf(s *Spec) names.Topology { return names.NewTopology(s.Name, s.Shards) }

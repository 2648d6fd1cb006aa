package match

import "github.com/jetjoin/jetjoin/internal/version"

// byV1 reports whether the Join replays what version 1 decided. That version held no late
// record, and never abridged a collected row.
func (s *settings) byV1() bool { return s.rules.UpTo(version.First) }

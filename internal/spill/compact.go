package spill

import "slices"

// Compact rewrites each file of which a third or more has been removed, and waits for that. It is for a shard that
// has kept its share of another's files, and would otherwise store the other shares too.
func (s *Store) Compact() {
	s.flush()
	for _, sp := range s.spaces {
		sp.abandonMerge()
		sp.closeFiles(func(f *file) bool { return f.Len() == 0 })
		for _, f := range slices.Clone(sp.files) {
			if s.err == nil && 3*f.LiveBytes() <= 2*f.Bytes {
				sp.startMerge([]*file{f})
				sp.finishMerge()
			}
		}
	}
}

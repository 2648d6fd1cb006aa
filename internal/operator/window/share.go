package window

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// KeepShare implements [operator.Operator]. A window settles each record as it comes, so none is unsettled.
func (j *Join) KeepShare(shard, shards int) (unsettled []uint64, _ error) {
	j.groups.keepOnly(func(key []byte) bool { return record.ShardOfKey(shards, key) == shard })
	if shard != j.shard {
		j.seen.ResetCounts()
	}
	return make([]uint64, len(j.join.Sources)), j.rebuild(spec.WithShards(j.join, shards), shard)
}

// keepOnly lets go of each group whose key keep rejects. It leaves the alarms of the hot groups as they are.
func (s *groups) keepOnly(keep func(key []byte) bool) {
	drop := func(g *group) {
		s.Open, s.Cost, s.Size = s.Open-g.counted.Open, s.Cost-g.counted.Cost, s.Size-g.counted.Size
	}
	for key, g := range s.hot {
		if !keep([]byte(key)) {
			drop(g)
			delete(s.hot, key)
		}
	}
	for t, space := range s.spaces {
		for e := range space.All() {
			if keep(e.Key[1:]) {
				continue
			}
			if timer(t) == closeTimer {
				if g := readGroup(e.Value, s.folds); g != nil {
					drop(g)
				}
			}
			space.Remove(e)
		}
	}
}

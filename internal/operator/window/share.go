package window

import (
	"bytes"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// KeepShare implements [operator.Operator]. Every share keeps all that dedupe remembers.
func (j *Join) KeepShare(shard, shards int) (unsettled []uint64, _ error) {
	j.groups.keepOnly(func(key []byte) bool { return record.ShardOfKey(shards, key) == shard })
	if shard != j.shard {
		j.seen.ResetCounts()
	}
	return make([]uint64, len(j.join.Sources)), j.rebuild(spec.WithShards(j.join, shards), shard)
}

// keepOnly lets go of every group, hot or cold, whose key keep rejects.
func (s *groups) keepOnly(keep func(key []byte) bool) {
	var rejected [][]byte
	for g := range s.inMemory {
		if key := []byte(g.key); !keep(key) {
			rejected = append(rejected, key)
		}
	}
	for _, key := range rejected {
		s.drop(s.take(key))
	}
	for e := range s.spaces[closeTimer].All() {
		if key := e.Key[1:]; !keep(key) {
			if g := s.load(bytes.Clone(key)); g != nil {
				s.drop(g)
			}
		}
	}
}

func (s *groups) drop(g *group) {
	g.slices, g.queue, g.decided = nil, nil, nil
	for t := range timers {
		g.due[t] = clock.Forever
	}
	s.put(g)
}

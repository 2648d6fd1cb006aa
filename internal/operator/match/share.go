package match

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// KeepShare implements [operator.Operator]. Every share keeps all that dedupe remembers, which
// has no keys to go by, and is soon forgotten.
func (j *Join) KeepShare(shard, shards int) (unsettled []uint64, _ error) {
	j.waiting.KeepOnly(func(key []byte) bool { return record.ShardOfKey(shards, key) == shard })
	if shard != j.shard {
		j.seen.ResetCounts()
	}
	if err := j.rebuild(j.rules, spec.WithShards(j.join, shards), shard); err != nil {
		return nil, err
	}
	unsettled = make([]uint64, len(j.join.Sources))
	for member := range j.Unsettled() {
		unsettled[member.Source]++
	}
	return unsettled, nil
}

package match

import (
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// KeepShare implements [operator.Operator]. Every share keeps all that is remembered for dedupe and of records
// that have left, which has no keys to go by, and is forgotten in time.
func (j *Join) KeepShare(shard, shards int) (unsettled []uint64, _ error) {
	j.waiting.KeepOnly(func(key []byte) bool { return record.ShardOfKey(shards, key) == shard })
	if shard != j.shard {
		j.seen.ResetCounts()
	}
	if err := j.rebuild(j.rules, spec.WithShards(j.join, shards), shard); err != nil {
		return nil, err
	}
	return j.CountUnsettled(), nil
}

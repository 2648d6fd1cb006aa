package record

import (
	"bytes"

	"github.com/jetjoin/jetjoin/internal/names"
)

// ShardOfKey returns the shard, among some shards, of a key as one text: see [SplitKey].
func ShardOfKey(shards int, key []byte) int {
	if !bytes.Contains(key, []byte(partSeparator)) {
		return names.Shard(shards, key)
	}
	return names.Shard(shards, bytes.Split(key, []byte(partSeparator))...)
}

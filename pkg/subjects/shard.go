package subjects

import (
	"github.com/jetjoin/jetjoin/internal/names"
)

// Shard returns the shard, from 0 to shards-1, of the key with these parts.
//
// It is FNV-1a-32 of the parts' bytes with nothing between them, modulo
// shards: the hash of the partition() function in NATS subject mappings.
func Shard[Text ~string | ~[]byte](shards int, key ...Text) int {
	return names.Shard(shards, key...)
}

package names

// Shard returns the shard, from 0 to shards-1, of the key with these parts.
//
// It is FNV-1a-32 of the parts' bytes with nothing between them, modulo
// shards: the hash of the partition() function in NATS subject mappings.
func Shard[Text ~string | ~[]byte](shards int, key ...Text) int {
	// hash/fnv would cost an allocation a record.
	const offsetBasis, prime = 2166136261, 16777619
	hash := uint32(offsetBasis)
	for _, part := range key {
		for i := range len(part) {
			hash = (hash ^ uint32(part[i])) * prime
		}
	}
	return int(hash % uint32(shards))
}

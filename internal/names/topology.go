package names

import "iter"

// Topology says how many shards a join has, and where each one's log is.
type Topology struct {
	join    string
	shards  int
	growths []Growth // oldest first
}

// NewTopology returns that of the named join, given its number of shards.
func NewTopology(join string, shards int) Topology { return Topology{join: join, shards: shards} }

// Count returns the number of shards.
func (t Topology) Count() int { return t.shards }

// Has reports whether the join has a shard with a number.
func (t Topology) Has(shard int) bool { return shard >= 0 && shard < t.shards }

// ShardOf returns the shard of the key with these parts.
func (t Topology) ShardOf(key ...string) int { return Shard(t.shards, key...) }

// Log returns the name of the stream that is a shard's log.
func (t Topology) Log(shard int) string { return InStream(t.join, shard) }

// Logs yields each shard with the name of its log.
func (t Topology) Logs() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for shard := range t.shards {
			if !yield(shard, t.Log(shard)) {
				return
			}
		}
	}
}

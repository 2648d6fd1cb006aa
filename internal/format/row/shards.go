package row

import "strconv"

// ShardsHeader has the number of shards of a join that has grown. It is on a shard's first message
// of rows after the shard was divided, so a reader learns of the new shards before it reads past them.
const ShardsHeader = "Join-Shards"

// ShardsRoom is the most that [ShardsHeader] adds to a message.
const ShardsRoom = len(ShardsHeader + ": 65535\r\n")

// ReadShards returns the number in a message's [ShardsHeader], or zero.
func ReadShards(header map[string][]string) (shards int) {
	for _, text := range header[ShardsHeader] {
		shards, _ = strconv.Atoi(text) // zero for any other text
	}
	return shards
}

package names

import (
	"strconv"
	"strings"
)

// ShardOf returns the shard that a subject of a join's logs or output belongs to.
func ShardOf(join, subject string) (shard int, ok bool) {
	rest, own := strings.CutPrefix(subject, Own(join))
	_, rest, _ = strings.Cut(rest, ".")
	number, _, _ := strings.Cut(rest, ".")
	shard, err := strconv.Atoi(number)
	return shard, own && err == nil && shard >= 0
}

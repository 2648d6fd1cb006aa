package subjects_test

import (
	"hash/fnv"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// Producers in other languages are written against these.
func TestShardVectors(t *testing.T) {
	for _, v := range []struct {
		key           []string
		shards, shard int
	}{
		{[]string{"1"}, 8, 4},
		{[]string{"42"}, 8, 3},
		{[]string{"élan"}, 8, 4},
		{[]string{"eu", "42"}, 8, 1},
		{nil, 8, 5},
		{[]string{"a"}, 1000, 220},      // FNV-1a-32 is 0xe40c292c, with the top bit set
		{[]string{"foobar"}, 1000, 720}, // 0xbf9cf968
		{[]string{"foobar"}, 1, 0},
	} {
		whole := []byte(strings.Join(v.key, ""))
		hash := fnv.New32a()
		hash.Write(whole)
		for form, got := range map[string]int{
			"as strings":  subjects.Shard(v.shards, v.key...),
			"as bytes":    subjects.Shard(v.shards, whole),
			"by hash/fnv": int(hash.Sum32() % uint32(v.shards)),
		} {
			if got != v.shard {
				t.Errorf("%q %s: got shard %d of %d, want %d", v.key, form, got, v.shards, v.shard)
			}
		}
	}
}

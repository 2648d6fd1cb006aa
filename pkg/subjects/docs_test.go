package subjects_test

import (
	"hash/fnv"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/subjects"
)

func TestVectorsInTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../docs/producers.md")
	if err != nil {
		t.Fatal(err)
	}
	vectors := regexp.MustCompile("(?m)^\\| `(.+)` \\| (\\d+) \\| (\\d) \\|$").FindAllStringSubmatch(string(page), -1)
	if len(vectors) == 0 {
		t.Fatal("the page has no vectors")
	}
	for _, v := range vectors {
		key := strings.Split(v[1], "`, `")
		hash := fnv.New32a()
		hash.Write([]byte(strings.Join(key, "")))
		if sum, shard := strconv.Itoa(int(hash.Sum32())), strconv.Itoa(subjects.Shard(8, key...)); sum != v[2] || shard != v[3] {
			t.Errorf("key %q has hash %s and shard %s, but the page says %s and %s", key, sum, shard, v[2], v[3])
		}
	}
}

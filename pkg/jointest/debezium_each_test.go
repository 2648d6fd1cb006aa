package jointest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestDebeziumUpdateRemovesTheElementsThatItDrops(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"divided": "tag", "copied": "n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := run(t, testkit.Spec(t, `{name: j, shards: 4, select: ["a:tag", "b:id"], sources: {a: {from: a, key: `+key+`}},
  tables: {b: {from: b, format: debezium, each: tags as tag, key: tag, by: "a:tag", optional: true, wait: 0s}}}`))
			f.publish("b", event("c", "", `"id":1,"tags":["kept","dropped"]`), event("c", "", `"id":2,"tags":["emptied"]`), event("c", "", `"id":3,"tags":["spared"]`),
				event("u", `"id":1,"tags":["kept","dropped"]`, `"id":1,"tags":["added","kept"]`),
				event("u", `"id":2,"tags":["emptied"]`, `"id":2,"tags":[]`),
				event("u", `"id":3,"tags":["spared"]`, `"id":3,"tags":["`+unavailable+`"]`))
			for n, want := range strings.Fields("kept=1 added=1 dropped=null emptied=null spared=3") {
				tag, id, _ := strings.Cut(want, "=")
				f.publish("a", fmt.Sprintf(`{"n":%d,"tag":%q}`, n, tag))
				f.wantRow(fmt.Sprintf(`{"tag":%q,"id":%s}`, tag, id))
			}
		})
	}
}

package worker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestWarnsOnceOfAFieldThatNoRecordHas(t *testing.T) {
	t.Parallel()
	for name, sources := range map[string]string{
		"direct": "{a: {%s}, b: {}}",
		"routed": "{a: {%s, from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testkit.New(t, "{name: j, key: id, shards: 2, sources: "+fmt.Sprintf(sources, "where: staus == 1 and rare == 1")+"}")
			records := []string{`{"id":0,"rare":1}`}
			for id := range 3 * record.FairSample {
				records = append(records, fmt.Sprintf(`{"id":%d,"status":1}`, id))
				if id < 20 { // so that each shard sees it
					records[id+1] = fmt.Sprintf(`{"id":%d,"rare":1}`, id)
				}
			}
			b.Publish("a", records...)
			b.Work(worker.Options{})
			b.AwaitIn(uint64(len(records)))
			if log := b.Log.String(); strings.Count(log, "check its spelling") != 1 || !strings.Contains(log, "source=a field=staus") {
				t.Error("want one warning, of the field staus")
			}
		})
	}
}

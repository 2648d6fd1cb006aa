package jointest_test

import (
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestProductionFileRunsAsItIs(t *testing.T) {
	fleet, err := jointest.Start(t.Context(), testkit.Spec(t, `
name: j
key: id
select: [id]
replicas: 3
output: {pack: 10}
sources:
  a: {from: {subject: shop.a, stream: SHOP}}
  b: {from: {subject: shop.b, stream: SHOP}}`))
	testkit.Must(t, err)
	defer fleet.Close()
	testkit.Must(t, fleet.Publish(t.Context(), "a", `{"id":1}`))
	testkit.Must(t, fleet.Publish(t.Context(), "b", `{"id":1}`))
	fleet.AddWorker(worker.Options{})
	if row, err := fleet.NextRow(t.Context()); row != `{"id":1}` {
		t.Errorf("got %q, %v", row, err)
	}

	fleet.AddWorker(worker.Options{Shards: []int{8}})
	if _, err := fleet.NextRow(t.Context()); err == nil || !strings.Contains(err.Error(), "no shard 8") {
		t.Errorf("waiting beside a worker that failed gave %v", err)
	}
}

package router_test

import (
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestReaderOfManyShardsGoesOnFromBundlesOfChangedCursors(t *testing.T) {
	t.Parallel()
	const shards = 24
	fx := serveChain(t)
	first := beside(fx, fmt.Sprintf("{name: first, key: id, shards: %d, sources: {a: }}", shards))
	reader := beside(fx, "{name: second, shards: 1, sources: {rows: {from: {join: first}}}}")
	first.Work(worker.Options{})
	log, fed := reader.Store.Shard(0), 0
	for range 3 {
		running := reader.Work(worker.Options{})
		for abridged := false; !abridged; {
			feedIDs(first, "a", fed, fed+1)
			fed += 2
			reader.AwaitSettled(uint64(fed))
			label, _, err := log.LastBundle(t.Context(), shardlog.Router)
			testkit.Must(t, err)
			abridged = label.Base > 0
		}
		running.Stop()
		m, _, err := log.Mark(t.Context())
		testkit.Must(t, err)
		equal(t, "cursors in the mark", len(m.Routed), shards)
	}
	equal(t, "rows", len(reader.Rows()), fed)
}

package worker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestWorkerOnASlowLinkDoesItsShare(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 2", "timeout: 1h", "retries: 0", "select: [id]"))
	fx.Work(worker.Options{ID: "near"})
	fx.Publish("a", ids(0, 100)...)
	fx.AwaitIn(100)
	far := fx.WorkOn(fx.ConnectSlowly(400*time.Millisecond), worker.Options{ID: "far"})
	defer far.Crash()
	fx.Await("the far worker has a shard", func(r *status.Report) bool { return r.Shards[0].Owner == "far" || r.Shards[1].Owner == "far" })
	fx.Publish("b", ids(0, 100)...)
	report := fx.AwaitSettled(200)
	sameRows(t, fx.Rows(), ids(0, 100))
	equal(t, "owners", report.Shards[0].Owner == report.Shards[1].Owner, false)
}

func TestLargeRecordsGetThroughTheNarrowPullsOfManyShards(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 64", "timeout: 1h", "retries: 0", "select: [id]"))
	fx.Work(worker.Options{})
	for id := range 3 {
		for _, source := range []string{"a", "b"} {
			fx.Publish(source, fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat("x", 900_000)))
		}
	}
	fx.AwaitSettled(6)
	sameRows(t, fx.Rows(), ids(0, 3))
}

func TestManyRowsFromFewRecordsLeadToASnapshot(t *testing.T) {
	t.Parallel()
	const n = 500 // and so 250,000 rows, from 10 kB of input
	fx := testkit.New(t, pairs("shards: 1", "match: all", "timeout: 1h", "select: [id]", "output: {pack: 10000}"))
	w := fx.Work(worker.Options{})
	for _, source := range []string{"a", "b"} {
		fx.Publish(source, slices.Repeat(ids(0, 1), n)...)
	}
	fx.AwaitIn(2 * n)
	w.Crash()
	committed, _, err := fx.Store.Output.Mark(t.Context(), 0)
	testkit.Must(t, err)
	if toReplay := (committed.Seq - committed.Snapshot.Seq) * n; toReplay > n*n/2 {
		t.Errorf("a takeover would make %d of the %d rows again", toReplay, n*n)
	}
}

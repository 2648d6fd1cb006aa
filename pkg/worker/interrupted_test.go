package worker_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// A worker of each release was killed while it decided about one entry, which has the
// partners of 1,500 waiting records and 150 odd ones. In "half" some of the outcomes are
// committed. In "torn" a full store has kept rows without their mark. Never change these files.
func TestEntryThatAReleaseBeganIsFinishedByItsRules(t *testing.T) {
	t.Parallel()
	const pairs, odd = 1500, 150
	// Today's rules would hold the odd ones of version 1 as late, and call those of version 2 invalid.
	for sample, want := range map[string]struct{ late, filtered uint64 }{
		"interrupted-1/half": {late: odd}, "interrupted-1/torn": {late: odd},
		"interrupted-2/half": {filtered: odd}, "interrupted-2/torn": {filtered: odd},
	} {
		t.Run(sample, func(t *testing.T) {
			t.Parallel()
			fx := serveArchive(t, "testdata/"+sample+".zip").Create(readText(t, "testdata/"+sample+".yaml"))
			fx.Work(worker.Options{})
			b := fx.AwaitSettled(2*pairs + odd).Sources[1]
			sameRows(t, fx.Rows(), ids(0, pairs))
			equal(t, "late, filtered and letters", fmt.Sprint(b.Dead[join.Late], b.Filtered, len(fx.Dead())), fmt.Sprint(want.late, want.filtered, want.late))
			testkit.Eventually(t, "the shard is upgraded", func() bool {
				m, _, err := fx.Store.Output.Mark(t.Context(), 0)
				return err == nil && m.Version == version.Newest
			})
		})
	}
}

// Version 2 left a chain whose first join has a table and a forwarder. Records wait in
// both joins, the second has rows to read, and the first has input to route. It then backed
// up each. Before that it had ignored the change that makes key 39 inactive. Never change these files.
func TestChainOfVersion2Finishes(t *testing.T) {
	t.Parallel()
	const sample = "testdata/chain-2/"
	for name, restored := range map[string][]string{"in place": nil, "from its backups": {"first", "second"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serveArchive(t, sample+"store.zip")
			for _, join := range restored {
				testkit.LoseJoin(t, fx, join)
				saved, err := backup.Open(t.Context(), sample+join+".backup")
				testkit.Must(t, err)
				_, err = saved.Restore(t.Context(), fx.JS, backup.Options{})
				testkit.Must(t, errors.Join(err, saved.Close()))
			}
			first, second := new(*fx).Create(readText(t, sample+"first.yaml")), new(*fx).Create(readText(t, sample+"second.yaml"))
			first.Work(worker.Options{})
			second.Work(worker.Options{})
			first.AwaitIn(55)
			first.Publish("a", `{"id":39}`)
			first.Publish("b", append(ids(25, 30), `{"id":39}`)...)
			second.Publish("c", append(ids(18, 30), `{"id":39}`)...)

			want := []string{`{"id":39,"name":null}`}
			for id := range 30 {
				want = append(want, fmt.Sprintf(`{"id":%d,"name":"n%[1]d"}`, id))
			}
			second.AwaitSettled(62)
			sameRows(t, second.Rows(), want)
			first.Await("all is forwarded", func(r *status.Report) bool { return r.Forwarder.Sent == 31 })
			var forwarded []string
			for e, err := range first.Store.NATS.Scan(t.Context(), wholeStream(t, first, "ROWS")) {
				testkit.Must(t, err)
				forwarded = append(forwarded, string(e.Data))
			}
			sameRows(t, forwarded, want)
		})
	}
}

package worker_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestOldAndNewFilesRunSideBySide(t *testing.T) {
	t.Parallel()
	const n = 300
	fx := testkit.New(t, pairs("timeout: 1h", "retries: 0", "select: [id]"))
	old := fx.Work(worker.Options{ID: "old"})
	fx.Publish("a", ids(0, 3*n)...)
	fx.Publish("b", ids(0, n)...)
	fx.AwaitIn(4 * n)

	fx.Create(pairs("timeout: 2h", "retries: 1", "select: [id as new]")).Work(worker.Options{ID: "new"})
	fx.Await("the new worker has half the shards", func(r *status.Report) bool {
		return len(slices.DeleteFunc(r.Shards, func(s status.Shard) bool { return s.Owner != "new" })) == 4
	})
	fx.Publish("b", ids(n, 2*n)...)
	fx.AwaitIn(5 * n)
	old.Crash() // so that its shards are replayed with the old settings
	fx.Publish("b", ids(2*n, 3*n)...)
	fx.AwaitSettled(6 * n)

	rows, newInMiddle := fx.Rows(), 0
	for i, row := range rows {
		isNew := strings.Contains(row, "new")
		if i < n && isNew || i >= 2*n && !isNew {
			t.Fatalf("row %d, %s, was made with the wrong file", i, row)
		} else if i < 2*n && isNew {
			newInMiddle++
		}
		rows[i] = strings.Replace(row, "new", "id", 1)
	}
	sameRows(t, rows, ids(0, 3*n))
	if newInMiddle == 0 || newInMiddle == n {
		t.Errorf("%d of %d rows came from the new worker while both ran", newInMiddle, n)
	}
}

func TestRunningDeadlinesOutlastRestartsAndChanges(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 1", "timeout: 1h", "retries: 0"))
	w := fx.Work(worker.Options{})
	fx.Publish("a", `{"id":"long"}`)
	fx.AwaitIn(1)
	w.Stop()

	w = fx.Create(pairs("shards: 1", "timeout: 1s", "retries: 0")).Work(worker.Options{})
	fx.Publish("a", `{"id":"short"}`)
	fx.AwaitIn(2)
	w.Stop()

	fx.Create(pairs("shards: 1", "timeout: 1h", "retries: 0")).Work(worker.Options{})
	fx.Await("one has timed out", func(r *status.Report) bool { return r.Waiting == 1 })
	letters := fx.Dead()
	equal(t, "timed out", fmt.Sprint(len(letters), letters[0].Key), "1 [short]")
}

func TestChangeOfAFixedSettingIsRefusedAndCreatesNothing(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 2"))
	changed := testkit.Spec(t, pairs("shards: 3\nmatch: all"))
	_, feedErr := feed.New(t.Context(), fx.JS, changed, feed.Options{})
	for _, err := range []error{feedErr, worker.Run(t.Context(), fx.JS, changed, worker.Options{})} {
		if _, aboutFile := errors.AsType[*join.Error](err); !aboutFile {
			t.Fatalf("got %v, want an error about the file", err)
		}
		mentions(t, err.Error(), "match: one", "says all", "new name")
	}
	names, err := fx.Store.NATS.StreamNames(t.Context())
	testkit.Must(t, err)
	equal(t, "streams", len(names), 5)
}

func TestWorkerBringsStreamsInLineWithItsFile(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 1"))
	fx.Create(pairs("shards: 1", "max_bytes: 5MB", "output: {max_age: 30s}"))
	equal(t, "max_age after a feeder", output.AgeLimit(&stream(t, fx, outStream).CachedInfo().Config), 7*24*time.Hour)
	fx.Work(worker.Options{})
	fx.Await("the worker has started", func(r *status.Report) bool { return len(r.Workers) == 1 })
	equal(t, "max_age", output.AgeLimit(&stream(t, fx, outStream).CachedInfo().Config), 30*time.Second)
	equal(t, "max_bytes", stream(t, fx, inStream).CachedInfo().Config.MaxBytes, 5_000_000)
}

func TestTrimmedLogAndExpiredOutputLoseNoWaitingRecord(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, patient+"\nkeep: 100ms\noutput: {max_age: 1s}")
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 10)...)
	fx.Publish("b", ids(0, 5)...)
	fx.AwaitIn(15)
	testkit.Eventually(t, "only the mark is left", func() bool {
		return stream(t, fx, inStream).CachedInfo().State.Msgs == 0 && stream(t, fx, outStream).CachedInfo().State.Msgs == 1
	})
	w.Crash()

	fx.Create(patient).Work(worker.Options{})
	fx.Publish("b", ids(5, 10)...)
	fx.AwaitSettled(20)
	sameRows(t, fx.Rows(), ids(5, 10))
}

// padded returns n records of about 10 KB.
func padded(n int) (records []string) {
	for id := range n {
		records = append(records, fmt.Sprintf(`{"id":%d,"pad":%q}`, id, strings.Repeat("x", 10_000)))
	}
	return records
}

func TestFullLogRefusesWritesAndStillTimesOut(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, `
name: j
key: id
sources: {a: {unmatched: drop}, b: {}}
shards: 1
timeout: 300ms
retries: 0
max_bytes: 1MB`)
	stored := uint64(0)
	for _, record := range slices.Concat(padded(200), ids(200, 400)) {
		if err := fx.Feeder.Publish(t.Context(), feed.Record{Source: "a", Data: []byte(record)}); err == nil {
			stored++
		} else if !errors.Is(err, natsx.ErrFull) {
			t.Fatal(err)
		}
	}
	for _, err := fx.Store.Shard(0).Tick(t.Context()); err == nil; {
		_, err = fx.Store.Shard(0).Tick(t.Context())
	}

	fx.Work(worker.Options{})
	equal(t, "dropped", fx.AwaitSettled(stored).Sources[0].Dropped, stored)
}

func TestFullOutputHoldsRowsBackUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	file := pairs("shards: 4", "timeout: 1h", "retries: 0")
	fx := testkit.New(t, file+"\nmax_bytes: 1MB")
	fx.Publish("a", padded(80)...)
	fx.Publish("b", padded(80)...)
	fx.Work(worker.Options{})
	testkit.Eventually(t, "a commit is refused", func() bool { return strings.Contains(fx.Log.String(), "out of room") })

	fx.Create(file + "\nmax_bytes: 10MB").Work(worker.Options{})
	fx.AwaitSettled(160)
	rows := fx.Rows()
	slices.Sort(rows)
	equal(t, "rows", len(rows), 80)
	equal(t, "distinct rows", len(slices.Compact(rows)), 80)
}

func TestNewRecordsOverflow(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, patient+"\nmax_waiting: 55KB")
	fx.Work(worker.Options{})
	fx.Publish("a", padded(8)...)
	equal(t, "waiting", fx.AwaitIn(8).Waiting, 5)
	var got []string
	for _, l := range fx.Dead() {
		got = append(got, fmt.Sprint(l.Reason, l.Key))
	}
	equal(t, "dead letters", strings.Join(got, " "), "overflow[5] overflow[6] overflow[7]")
}

package worker_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestOldAndNewFilesRunSideBySide(t *testing.T) {
	t.Parallel()
	const n = 300
	bed := testkit.New(t, pairs("timeout: 1h", "retries: 0", "select: [id]"))
	old := bed.Work(worker.Options{ID: "old"})
	bed.Publish("a", ids(0, 3*n)...)
	bed.Publish("b", ids(0, n)...)
	bed.AwaitIn(4 * n)

	bed.Create(pairs("timeout: 2h", "retries: 1", "select: [id as new]")).Work(worker.Options{ID: "new"})
	bed.Await("the new worker has half the shards", func(r *status.Report) bool {
		return len(slices.DeleteFunc(r.Shards, func(s status.Shard) bool { return s.Owner != "new" })) == 4
	})
	bed.Publish("b", ids(n, 2*n)...)
	bed.AwaitIn(5 * n)
	old.Crash() // so that its shards are replayed with the old settings
	bed.Publish("b", ids(2*n, 3*n)...)
	bed.AwaitSettled(6 * n)

	rows, newInMiddle := bed.Rows(), 0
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
	bed := testkit.New(t, pairs("shards: 1", "timeout: 1h", "retries: 0"))
	w := bed.Work(worker.Options{})
	bed.Publish("a", `{"id":"long"}`)
	bed.AwaitIn(1)
	w.Stop()

	w = bed.Create(pairs("shards: 1", "timeout: 1s", "retries: 0")).Work(worker.Options{})
	bed.Publish("a", `{"id":"short"}`)
	bed.AwaitIn(2)
	w.Stop()

	bed.Create(pairs("shards: 1", "timeout: 1h", "retries: 0")).Work(worker.Options{})
	bed.Await("one has timed out", func(r *status.Report) bool { return r.Waiting == 1 })
	letters := bed.Dead()
	equal(t, "timed out", fmt.Sprint(len(letters), letters[0].Key), "1 [short]")
}

func TestChangeOfAFixedSettingIsRefusedAndCreatesNothing(t *testing.T) {
	t.Parallel()
	bed := testkit.New(t, pairs("shards: 2"))
	changed := testkit.Spec(t, pairs("shards: 3"))
	_, feedErr := feed.New(t.Context(), bed.JS, changed, feed.Options{})
	for _, err := range []error{feedErr, worker.Run(t.Context(), bed.JS, changed, worker.Options{})} {
		if _, aboutFile := errors.AsType[*join.Error](err); !aboutFile {
			t.Fatalf("got %v, want an error about the file", err)
		}
		mentions(t, err.Error(), "shards: 2", "says 3", "new name")
	}
	names, err := bed.Store.StreamNames(t.Context())
	testkit.Must(t, err)
	equal(t, "streams", len(names), 5)
}

func TestWorkerBringsStreamsInLineWithItsFile(t *testing.T) {
	t.Parallel()
	bed := testkit.New(t, pairs("shards: 1"))
	bed.Create(pairs("shards: 1", "max_bytes: 5MB", "output: {max_age: 30s}"))
	equal(t, "max_age after a feeder", stream(t, bed, outStream).CachedInfo().Config.MaxAge, 7*24*time.Hour)
	bed.Work(worker.Options{})
	bed.Await("the worker has started", func(r *status.Report) bool { return len(r.Workers) == 1 })
	equal(t, "max_age", stream(t, bed, outStream).CachedInfo().Config.MaxAge, 30*time.Second)
	equal(t, "max_bytes", stream(t, bed, inStream).CachedInfo().Config.MaxBytes, 5_000_000)
}

func TestTrimmedLogAndExpiredOutputLoseNoWaitingRecord(t *testing.T) {
	t.Parallel()
	bed := testkit.New(t, patient+"\nkeep: 100ms\noutput: {max_age: 1s}")
	w := bed.Work(worker.Options{})
	bed.Publish("a", ids(0, 10)...)
	bed.Publish("b", ids(0, 5)...)
	bed.AwaitIn(15)
	testkit.Eventually(t, "only the mark is left", func() bool {
		return stream(t, bed, inStream).CachedInfo().State.Msgs == 0 && stream(t, bed, outStream).CachedInfo().State.Msgs == 1
	})
	w.Crash()

	bed.Create(patient).Work(worker.Options{})
	bed.Publish("b", ids(5, 10)...)
	bed.AwaitSettled(20)
	sameRows(t, bed.Rows(), ids(5, 10))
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
	bed := testkit.New(t, `
name: j
key: id
sources: {a: {unmatched: drop}, b: {}}
shards: 1
timeout: 300ms
retries: 0
max_bytes: 1MB`)
	stored := uint64(0)
	for _, record := range slices.Concat(padded(200), ids(200, 400)) {
		if err := bed.Feeder.Publish(t.Context(), feed.Record{Source: "a", Data: []byte(record)}); err == nil {
			stored++
		} else if !errors.Is(err, store.ErrFull) {
			t.Fatal(err)
		}
	}
	for _, err := bed.Store.Shard(0).Tick(t.Context()); err == nil; {
		_, err = bed.Store.Shard(0).Tick(t.Context())
	}

	bed.Work(worker.Options{})
	equal(t, "dropped", bed.AwaitSettled(stored).Sources[0].Dropped, stored)
}

func TestFullOutputHoldsRowsBackUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	file := pairs("shards: 4", "timeout: 1h", "retries: 0")
	bed := testkit.New(t, file+"\nmax_bytes: 1MB")
	bed.Publish("a", padded(80)...)
	bed.Publish("b", padded(80)...)
	bed.Work(worker.Options{})
	testkit.Eventually(t, "a commit is refused", func() bool { return strings.Contains(bed.Log.String(), "out of room") })

	bed.Create(file + "\nmax_bytes: 10MB").Work(worker.Options{})
	bed.AwaitSettled(160)
	rows := bed.Rows()
	slices.Sort(rows)
	equal(t, "rows", len(rows), 80)
	equal(t, "distinct rows", len(slices.Compact(rows)), 80)
}

func TestOldestRecordsOverflow(t *testing.T) {
	t.Parallel()
	bed := testkit.New(t, patient+"\nmax_waiting: 55KB")
	bed.Work(worker.Options{})
	bed.Publish("a", padded(8)...)
	equal(t, "waiting", bed.AwaitIn(8).Waiting, 5)
	var got []string
	for _, l := range bed.Dead() {
		got = append(got, fmt.Sprint(l.Reason, l.Key))
	}
	equal(t, "dead letters", strings.Join(got, " "), "overflow[0] overflow[1] overflow[2]")
}

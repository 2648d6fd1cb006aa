package worker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// coldCount is enough records for a few files.
const coldCount = 2000

// afterColdRun returns a join whose worker has stopped cleanly, with coldCount records of a waiting, most of them in files.
func afterColdRun(t *testing.T) *testkit.Fixture {
	t.Helper()
	fx := testkit.New(t, patient)
	w := fx.WorkWithin(testkit.Cramped(t.TempDir()))
	fx.PublishPadded("a", 0, coldCount)
	fx.AwaitIn(coldCount)
	if w.Stop(); len(fx.Files(0)) < 2 {
		t.Fatalf("the snapshot has the files %v", fx.Files(0))
	}
	return fx
}

// allJoin sends the partners of n waiting records, and checks the rows.
func allJoin(t *testing.T, fx *testkit.Fixture, n int) {
	t.Helper()
	fx.PublishPadded("b", 0, n)
	fx.AwaitSettled(uint64(2 * n))
	sameRows(t, fx.Rows(), ids(0, n))
}

func spillFiles(t *testing.T, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*", "[0-9]*"))
	testkit.Must(t, err)
	return files
}

func TestAFileIsStoredOnceAndDeletedWithItsLastRecord(t *testing.T) {
	t.Parallel()
	fx, dir := afterColdRun(t), t.TempDir()
	first := fx.Files(0)
	w := fx.WorkWithin(testkit.Cramped(dir))
	fx.PublishPadded("a", coldCount, 2*coldCount)
	fx.AwaitIn(2 * coldCount)
	w.Stop()
	if second := fx.Files(0); len(second) <= len(first) || !slices.Equal(second[:len(first)], first) {
		t.Errorf("the files %v should follow %v", second, first)
	}

	lines, err := explain.Keys(t.Context(), fx.Store, []explain.Key{{"7"}}, explain.Options{Limit: 5})
	testkit.Must(t, err)
	mentions(t, strings.Join(lines, "\n"), "waiting")

	w = fx.WorkWithin(testkit.Cramped(dir))
	allJoin(t, fx, 2*coldCount)
	w.Stop()
	equal(t, "files in the object store and on the disk", fmt.Sprint(fx.Files(0), spillFiles(t, dir)), "[] []")
}

func TestHarmToTheSpillDirectoryLosesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		harm    func(file string) error
		restart bool
	}{
		"emptied":   {func(file string) error { return os.RemoveAll(filepath.Dir(file)) }, false},
		"cut short": {func(file string) error { return os.Truncate(file, 100) }, true},
		"overwritten": {func(file string) error {
			f, err := os.OpenFile(file, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			_, err = f.WriteAt([]byte("spoilt"), 5000)
			return errors.Join(err, f.Close())
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx, dir := afterColdRun(t), t.TempDir()
			fx.WorkWithin(testkit.Cramped(dir))
			fx.PublishPadded("a", coldCount, 2*coldCount) // so that some files are only on the disk
			fx.AwaitIn(2 * coldCount)
			for _, file := range spillFiles(t, dir) {
				testkit.Must(t, c.harm(file))
			}
			allJoin(t, fx, 2*coldCount)
			equal(t, "the shard started again", strings.Contains(fx.Log.String(), "(--spill-dir)"), c.restart)
		})
	}
}

func TestASpoiltFileIsNeverStored(t *testing.T) {
	t.Parallel()
	fx, dir := testkit.New(t, patient), t.TempDir()
	w := fx.WorkWithin(testkit.Cramped(dir))
	fx.PublishPadded("a", 0, coldCount)
	fx.AwaitIn(coldCount)
	file := spillFiles(t, dir)[0]
	content, err := os.ReadFile(file)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(file, flipLastByte(content), 0o600))
	w.Stop()
	equal(t, "files", len(fx.Files(0)), 0)
	fx.WorkWithin(testkit.Cramped(dir))
	allJoin(t, fx, coldCount)
}

func TestASpillDirectoryThatTakesNoFileBlocksTheJoinUntilItDoes(t *testing.T) {
	t.Parallel()
	fx, dir := afterColdRun(t), filepath.Join(t.TempDir(), "spill")
	testkit.Must(t, os.WriteFile(dir, nil, 0o600)) // unlike a read-only directory, this stops root too
	fx.PublishPadded("b", 0, coldCount)
	fx.WorkWithin(testkit.Cramped(dir))
	report := fx.Await("the shard says why it is stuck", func(r *status.Report) bool { return r.Shards[0].Trouble != "" })
	equal(t, "health", report.Health, status.Blocked)
	mentions(t, report.Shards[0].Trouble, dir, "--spill-dir")

	testkit.Must(t, os.Remove(dir))
	fx.AwaitSettled(2 * coldCount)
	sameRows(t, fx.Rows(), ids(0, coldCount))
	fx.Await("the trouble is over", func(r *status.Report) bool { return r.Shards[0].Trouble == "" })
}

func TestALargeSnapshotNeedsNoSpillDirectory(t *testing.T) {
	t.Parallel()
	const n = 6000
	fx, dir := testkit.New(t, patient), filepath.Join(t.TempDir(), "spill")
	testkit.Must(t, os.WriteFile(dir, nil, 0o600))
	w := fx.WorkWithin(testkit.Roomy(dir))
	fx.PublishPadded("a", 0, n)
	fx.AwaitIn(n)
	w.Stop()
	mentions(t, fx.Log.String(), "the shard waits while its snapshot is stored")
	m, _, err := fx.Store.Shard(0).Mark(t.Context())
	testkit.Must(t, err)
	equal(t, "the snapshot's entry", m.Snapshot.Seq, m.Seq)
}

func TestALostFileIsDamage(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(fx *testkit.Fixture, file string) error{
		"deleted": func(fx *testkit.Fixture, file string) error { return fx.Store.Shard(0).DeleteFile(t.Context(), file) },
		"changed": func(fx *testkit.Fixture, file string) error {
			_, err := fx.JS.Publish(t.Context(), names.FileChunk("j", 0, file, 0), []byte("something else"))
			return err
		},
	} {
		t.Run(name+", with a whole log", func(t *testing.T) {
			t.Parallel()
			fx := afterColdRun(t)
			testkit.Must(t, harm(fx, fx.Files(0)[0]))
			fx.WorkWithin(testkit.Cramped(t.TempDir()))
			allJoin(t, fx, coldCount)
			mentions(t, fx.Log.String(), "rebuilding the shard from its log")
		})
		t.Run(name+", with a trimmed log", func(t *testing.T) {
			t.Parallel()
			fx := afterColdRun(t)
			testkit.Must(t, harm(fx, fx.Files(0)[0]))
			testkit.Must(t, stream(t, fx, inStream).Purge(t.Context(), jetstream.WithPurgeKeep(5)))
			fx.WorkWithin(testkit.Cramped(t.TempDir()))
			mentions(t, awaitStopped(t, fx), "a file of snapshot", "is corrupt")
			mentions(t, resume(t, fx), "1500 waiting records of a are lost")
			fx.PublishPadded("b", 1500, coldCount)
			fx.AwaitSettled(coldCount + 500)
			sameRows(t, fx.Rows(), ids(1500, coldCount))
		})
	}
}

func TestAnOwnerStoresADeletedFileAgain(t *testing.T) {
	t.Parallel()
	fx, dir := afterColdRun(t), t.TempDir()
	objects, resources := stream(t, fx, names.ObjectStream("j")), testkit.Cramped(dir)
	w := fx.WorkWithin(resources)
	fx.PublishPadded("b", 0, 1)
	fx.AwaitIn(coldCount + 1)
	testkit.Eventually(t, "every file is fetched", func() bool { return len(spillFiles(t, dir)) == len(fx.Files(0)) })
	testkit.Must(t, objects.Purge(t.Context()))
	w.Stop()
	testkit.Must(t, stream(t, fx, inStream).Purge(t.Context()))
	fx.WorkWithin(resources)
	fx.PublishPadded("b", 1, coldCount)
	fx.AwaitSettled(2 * coldCount)
	sameRows(t, fx.Rows(), ids(0, coldCount))
}

func TestAFileThatIsDeletedWhileItIsStoredLeavesNothing(t *testing.T) {
	t.Parallel()
	shard := testkit.New(t, patient).Store.Shard(0)
	err := shard.PutFile(t.Context(), "0-1-1-0", func(yield func([]byte, error) bool) {
		_ = yield([]byte("a"), nil) && yield([]byte("b"), nil) && yield([]byte("c"), shard.DeleteFile(t.Context(), "0-1-1-0"))
	})
	_, absent := shard.GetChunk(t.Context(), "0-1-1-0", 2)
	if !errors.Is(err, natsx.ErrConflict) || !errors.Is(absent, natsx.ErrNotFound) {
		t.Errorf("storing gave %v, and reading %v", err, absent)
	}
}

func TestAnIdleShardGivesItsMemoryToABusyOne(t *testing.T) {
	t.Parallel()
	resources := testkit.Cramped(t.TempDir())
	idle, busy := testkit.New(t, patient), testkit.New(t, patient)
	w := idle.WorkWithin(resources)
	n := 0
	for ; resources.Budget.Used() < resources.Budget.Limit()*3/4; n += 10 {
		idle.PublishPadded("a", n, n+10)
		idle.AwaitIn(uint64(n + 10))
	}
	equal(t, "bytes on the disk", resources.Dir.Used(), 0)
	busy.WorkWithin(resources)
	busy.PublishPadded("a", 0, n/2-10)
	busy.AwaitIn(uint64(n/2 - 10))
	testkit.Eventually(t, "a shard spills", func() bool { return resources.Dir.Used() > 0 })
	w.Stop()
	equal(t, "the idle shard's files", len(idle.Files(0)), 1)
}

package backup_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const coldCount = 2000

func withColdState(t *testing.T) *testkit.Fixture {
	t.Helper()
	fx := testkit.New(t, fed+"shards: 1")
	w := fx.WorkWithin(testkit.Cramped(t.TempDir()))
	fx.PublishPadded("a", 0, coldCount)
	fx.AwaitIn(coldCount)
	w.Stop()
	return fx
}

func TestColdStateIsRestored(t *testing.T) {
	t.Parallel()
	fx := withColdState(t)
	testkit.Must(t, fx.Store.Shard(0).Trim(t.Context(), coldCount/100+1))
	dir := take(t, fx.Store)
	revived := revive(t, dir, fed+"shards: 1")
	if got, want := revived.Files(0), fx.Files(0); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the files are %v, want %v", got, want)
	}
	revived.WorkWithin(testkit.Cramped(t.TempDir()))
	revived.PublishPadded("b", 0, coldCount)
	revived.AwaitSettled(2 * coldCount)
	sameRows(t, revived.Rows(), ids(0, coldCount))

	testkit.Must(t, os.Truncate(filepath.Join(dir, fx.Files(0)[0]+".cold"), 10))
	_, err := restore(t, dir, testkit.Serve(t, nil).JS)
	fails(t, err, ".cold has 10 bytes")
}

func TestALostFileFailsTheBackupUnlessTheLogIsWhole(t *testing.T) {
	t.Parallel()
	fx := withColdState(t)
	testkit.Must(t, fx.Store.Shard(0).DeleteFile(t.Context(), fx.Files(0)[1]))
	take(t, fx.Store)

	testkit.Must(t, fx.Store.Shard(0).Trim(t.Context(), 2))
	dir := t.TempDir()
	_, err := backup.Take(t.Context(), fx.Store, dir, io.Discard)
	fails(t, err, "shard 0 is damaged")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the failed backup left %v", left)
	}
}

package keylog_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/spill/disk"
	"github.com/jetjoin/jetjoin/internal/worker/router/keylog"
)

func entry(n int) keylog.Entry {
	return keylog.Entry{Key: uint64(n % 1500), Seq: uint64(n), Expires: int64(-n)}
}

func filled(dir *disk.Dir, entries int) *keylog.Log {
	log := keylog.New(dir, 1000)
	for n := range entries {
		log.Add(entry(n))
	}
	return log
}

func wantEntries(t *testing.T, r *keylog.Reader, entries int) {
	t.Helper()
	var want [keylog.Parts][]keylog.Entry
	for n := range entries {
		part := entry(n).Key % keylog.Parts
		want[part] = append(want[part], entry(n))
	}
	for part := range keylog.Parts {
		var got []keylog.Entry
		if err := r.Read(part, func(e keylog.Entry) { got = append(got, e) }); err != nil || !slices.Equal(got, want[part]) {
			t.Fatalf("part %d has %v, want %v: %v", part, got, want[part], err)
		}
	}
}

func TestAReaderHasTheEntriesSoFar(t *testing.T) {
	t.Parallel()
	dir := disk.New(t.TempDir())
	log := filled(dir, 3500)
	early := log.Reader()
	for n := 3500; n < 5200; n++ {
		log.Add(entry(n))
	}
	wantEntries(t, early, 3500)
	wantEntries(t, log.Reader(), 5200)
	written := dir.Used()
	if log.Close(); written != 5000*24 || dir.Used() != 0 {
		t.Errorf("the files took %d bytes, and %d after Close", written, dir.Used())
	}
}

func TestEntriesStayInMemoryWhileNoFileCanBeWritten(t *testing.T) {
	t.Parallel()
	parent := filepath.Join(t.TempDir(), "spill")
	if err := os.WriteFile(parent, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	dir := disk.New(parent)
	log := filled(dir, 2999)
	defer log.Close()
	if err := os.Remove(parent); err != nil || log.WriteErr() == nil {
		t.Fatalf("got %v, and the log has no error", err)
	}
	if log.Add(entry(2999)); log.WriteErr() != nil || dir.Used() != 3000*24 {
		t.Errorf("the files take %d bytes: %v", dir.Used(), log.WriteErr())
	}
	wantEntries(t, log.Reader(), 3000)
}

func TestASpoiltFileIsAnError(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	log := filled(disk.New(parent), 1000)
	defer log.Close()
	err := filepath.WalkDir(parent, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || e.Name() == "lock" {
			return err
		}
		return os.WriteFile(path, make([]byte, 1000*24), 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
	err = log.Reader().Read(1, func(e keylog.Entry) { t.Errorf("got %v", e) })
	if _, ofDisk := errors.AsType[*disk.Error](err); !ofDisk {
		t.Errorf("got %v", err)
	}
}

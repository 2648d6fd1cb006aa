package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAFullDiskBlocksTheJoinUntilAnotherWorkerComes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: j, shards: 1, sources: {a: {}}, tables: {b: {key: id, by: id}}, select: ['a:id']}")
	p := s.command("worker", "run", "--memory", "128MB")
	// A limit on the size of files fails a write half-way, as a full disk does.
	p.cmd.Path, p.cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `ulimit -f 16 && exec "$@"`, "sh"}, p.cmd.Args)
	p.start()
	for id := range 40 {
		s.Publish("b", fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat("x", 500_000)))
	}
	s.Publish("a", `{"id":0}`, `{"id":39}`)
	report := s.Await("the shard says why it is stuck", func(r *status.Report) bool { return r.Shards[0].Trouble != "" })
	if trouble := report.Shards[0].Trouble; report.Health != status.Blocked || !strings.Contains(trouble, "--spill-dir") || !strings.Contains(trouble, "file too large") {
		t.Errorf("the join is %v, because %s", report.Health, trouble)
	}

	s.command("worker", "run", "--memory", "128MB").start()
	s.AwaitSettled(2)
	if rows := s.Rows(); !slices.Equal(rows, []string{`{"id":0}`, `{"id":39}`}) {
		t.Errorf("the rows are %q", rows)
	}
}

func TestACrashedWorkersFilesArePrivateAndTheNextWorkerDeletesThem(t *testing.T) {
	t.Parallel()
	s, m, dir := outgrowMemory(t)
	m.kill()
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	if testkit.Must(t, err); len(left) != 1 {
		t.Fatalf("the worker has left %v, want one folder", left)
	}
	info, err := os.Stat(left[0])
	if testkit.Must(t, err); info.Mode().Perm() != 0o700 {
		t.Errorf("the folder has the mode %v", info.Mode())
	}
	s.command("worker", "run", "--spill-dir", dir).start()
	testkit.Eventually(t, "the folder is gone", func() bool {
		_, err := os.Stat(left[0])
		return os.IsNotExist(err)
	})
}

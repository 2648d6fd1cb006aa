package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestBadMemoryAndSpillDirAreRefused(t *testing.T) {
	t.Parallel()
	file, input := writeFile(t, "join.yaml", monitoredJoin), writeFile(t, "a.jsonl", `{"id":1}`)
	for _, args := range [][]string{{"once", "-c", file, "a=" + input}, {"run", "-c", file, "--embedded", "--listen", "127.0.0.1:0"}} {
		for flag, want := range map[string]string{
			"--memory=512":         "--memory 512 B is too little for a worker: give at least 128 MB",
			"--memory=1,5GB":       "use a size such as",
			"--spill-dir=" + input: "cannot be kept under " + input + " (--spill-dir)",
		} {
			command(t, "worker", append(args, flag)...).start().exits(2).says(want)
		}
	}
}

func TestAWorkerRunsWithoutATemporaryDirectory(t *testing.T) {
	t.Parallel()
	s := newSite(t, monitoredJoin)
	p := s.command("worker", "run")
	p.cmd.Env = append(p.cmd.Env, "TMPDIR="+s.file)
	p.start()
	monitoredRows(s, 1)
	s.AwaitSettled(2)
	p.says("a shard will be blocked if its state outgrows --memory")
}

// outgrowMemory starts a worker with the least memory, and gives it a table that does not fit.
func outgrowMemory(t *testing.T) (_ site, _ monitored, spillDir string) {
	t.Helper()
	s, dir := newSite(t, "{name: pairs, shards: 1, sources: {a: {}}, tables: {b: {key: id, by: id}}}"), filepath.Join(t.TempDir(), "scratch")
	m := startMonitored(s, "--id", "ash", "--memory", "128MB", "--spill-dir", dir)
	for id := range 40 {
		s.Publish("b", fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat("x", 500_000)))
	}
	s.Await("state is on disk", func(r *status.Report) bool { return len(r.Members) == 1 && r.Members[0].Usage.Disk > 0 })
	return s, m, dir
}

func TestAWorkerSaysWhatItUsesOfMemoryAndDisk(t *testing.T) {
	t.Parallel()
	s, m, dir := outgrowMemory(t)
	said := strings.Join(strings.Fields(s.command("worker", "status").start().exits(0).stdout.String()), " ")
	for _, want := range []string{"WORKER MEMORY STATE IN MEMORY ON DISK ash", "MB of 128 MB", "of 16 MB"} {
		if !strings.Contains(said, want) {
			t.Errorf("the status lacks %q:\n%s", want, said)
		}
	}
	for name, least := range map[string]float64{"memory_bytes": 1e6, "memory_limit_bytes": 128e6, "state_memory_limit_bytes": 16e6, "disk_bytes": 1, "disk_free_bytes": 1} {
		if _, got := monitoredSum("jetjoin_"+name, m); got < least {
			t.Errorf("jetjoin_%s is %v, want at least %v", name, got, least)
		}
	}
	if _, limit := monitoredSum("go_gc_gomemlimit_bytes", m); limit < 64e6 || limit >= 128e6 {
		t.Errorf("the Go runtime's limit is %v", limit)
	}
	if series, _ := monitoredSum("jetjoin_max_waiting_bytes", m); series > 0 {
		t.Error("max_waiting is exported, though the file sets none")
	}

	m.terminate()
	left, err := os.ReadDir(dir)
	if testkit.Must(t, err); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}

//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const timedJoin = "name: j\nkey: id\nshards: 1\nsources: {a: {time: t}, b: {time: t}}\nselect: [id]"

// newestFirst returns records with the ids from n down to 1, a minute apart.
func newestFirst(n int) string {
	var text strings.Builder
	for id := n; id > 0; id-- {
		fmt.Fprintf(&text, "{\"id\":%d,\"t\":%d}\n", id, 1_700_000_000+60*id)
	}
	return text.String()
}

func namedPipe(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	return path
}

// openPipe waits for the reader, and writes to it.
func openPipe(t *testing.T, path, text string) *os.File {
	t.Helper()
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	testkit.Must(t, err)
	t.Cleanup(func() { pipe.Close() })
	_, err = pipe.WriteString(text)
	testkit.Must(t, err)
	return pipe
}

func TestFeederSortsFilesButNotStandardInput(t *testing.T) {
	t.Parallel()
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(z, newestFirst(3)) // a buffer takes all
	testkit.Must(t, z.Close())
	file := "a=" + writeFile(t, "a.jsonl.gz", zipped.String())

	s := newSite(t, timedJoin)
	for _, args := range [][]string{{file}, {file, "--no-sort"}, {"a=-"}} {
		p := s.command("feeder", "send", args...)
		p.cmd.Stdin = strings.NewReader(newestFirst(3))
		p.start().exits(0)
	}
	var ids []byte
	for e, err := range s.Store.NATS.Scan(t.Context(), natsx.Span{Stream: names.InStream("j", 0), Filter: ">", From: 1, To: 9}) {
		testkit.Must(t, err)
		ids = append(ids, e.Data[len(`{"id":`)])
	}
	if want := "123" + "321" + "321"; string(ids) != want {
		t.Errorf("the ids were sent as %s, want %s", ids, want)
	}
}

func TestOnceSortsPipesOfOneWriter(t *testing.T) {
	t.Parallel()
	const n = 5000 // more than a pipe holds
	a, b := namedPipe(t), namedPipe(t)
	p := command(t, "worker", "once", "-c", writeFile(t, "j.yaml", timedJoin), "a="+a, "b="+b).start()
	first, rest, _ := strings.Cut(newestFirst(n), "\n")
	pipes := []*os.File{openPipe(t, a, first+"\n"), openPipe(t, b, first+"\n")}
	for _, pipe := range slices.Backward(pipes) {
		_, err := pipe.WriteString(rest)
		testkit.Must(t, err)
		testkit.Must(t, pipe.Close())
	}
	if rows := p.exits(0).lines(); len(rows) != n || rows[0] != `{"id":1}` {
		t.Errorf("got %d rows, want %d from id 1", len(rows), n)
	}
}

func TestInterruptedSortLeavesNothing(t *testing.T) {
	t.Parallel()
	a, dir := namedPipe(t), t.TempDir()
	p := command(t, "worker", "once", "-c", writeFile(t, "j.yaml", timedJoin), "a="+a)
	p.cmd.Env = []string{"TMPDIR=" + dir}
	p.start()
	openPipe(t, a, newestFirst(250_000)) // more than is sorted in memory
	testkit.Must(t, p.cmd.Process.Signal(os.Interrupt))
	p.exits(1).says("interrupted")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

// A limit on the size of files makes writes fail as a full disk does.
func TestSortWithoutRoomNamesTheWayOut(t *testing.T) {
	t.Parallel()
	p := command(t, "worker", "once", "-c", writeFile(t, "j.yaml", timedJoin), "a="+writeFile(t, "a.jsonl", newestFirst(70_000)))
	shell, err := exec.LookPath("sh")
	testkit.Must(t, err)
	p.cmd.Path, p.cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f 100; exec "$0" "$@"`}, p.cmd.Args...)
	p.start().exits(1).says("cannot sort the files by time in the temporary directory", "set TMPDIR", "--no-sort")
}

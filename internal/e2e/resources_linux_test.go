package e2e

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

var onceKeys = flag.Int("once-keys", 1_500_000, "the records in each of the two files of BenchmarkOnceBeyondMemory")

type lineCount int

func (n *lineCount) Write(p []byte) (int, error) {
	*n += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// writeKeys writes a record of 200 bytes for each key. Its time is anywhere in one hour, and its text hardly compresses.
func writeKeys(b *testing.B, path string, key func(n int) int) {
	file, err := os.Create(path)
	testkit.Must(b, err)
	out, random := bufio.NewWriter(file), rand.NewChaCha8([32]byte{})
	var pad [80]byte
	for n := range *onceKeys {
		_, _ = random.Read(pad[:]) // it cannot fail
		fmt.Fprintf(out, "{\"id\":%d,\"t\":%d,\"pad\":\"%x\"}\n", key(n), 1_700_000_000+random.Uint64()%3600, pad)
	}
	testkit.Must(b, out.Flush())
	testkit.Must(b, file.Close())
}

// BenchmarkOnceBeyondMemory reports the peak resident memory of worker once --memory 128MB.
func BenchmarkOnceBeyondMemory(b *testing.B) {
	dir := b.TempDir()
	writeKeys(b, filepath.Join(dir, "a"), func(n int) int { return n })
	writeKeys(b, filepath.Join(dir, "b"), func(n int) int { return *onceKeys - 1 - n })
	for _, c := range []struct{ name, settings string }{
		{"waiting", "key: id, sources: {a: {}, b: {}}"},
		{"sorted", "key: id, timeout: 2h, retries: 0, sources: {a: {time: t}, b: {time: t}}"},
		{"table", "sources: {a: {}}, tables: {b: {key: id, by: id}}"},
		{"view", "tables: {a: {key: id}, b: {key: id, by: id}}"},
		{"window", "key: id, window: 1d, sources: {a: {time: t}, b: {time: t}}, compute: {n: len(a) + len(b)}, select: [id, n]"},
	} {
		b.Run(c.name, func(b *testing.B) {
			testkit.Must(b, os.WriteFile(filepath.Join(dir, "join.yaml"), []byte("{name: j, "+c.settings+"}"), 0o600))
			for b.Loop() {
				var rows lineCount
				var said bytes.Buffer
				once := exec.CommandContext(b.Context(), filepath.Join(bin, "worker"), "once", "-c", "join.yaml", "--memory", "128MB", "--spill-dir", "scratch", "a=a", "b=b")
				once.Dir, once.Stdout, once.Stderr = dir, &rows, &said
				if err := once.Run(); err != nil || int(rows) != *onceKeys {
					b.Fatalf("%d rows, and %v:\n%s", rows, err, &said)
				}
				b.ReportMetric(float64(once.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
				b.ReportMetric((once.ProcessState.UserTime() + once.ProcessState.SystemTime()).Seconds(), "CPU-s")
			}
		})
	}
}

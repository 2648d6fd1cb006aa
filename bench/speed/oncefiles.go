//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// inputFiles is a workload in JSON Lines, as Flink reads it too.
type inputFiles struct {
	dir  flink.Files
	args []string // SOURCE=FILE
}

func (b *bench) writeFiles(w workload.Workload) (in inputFiles, _ error) {
	dir, err := os.MkdirTemp(b.dir, "files-")
	if err != nil {
		return in, err
	}
	in.dir = flink.Files(dir)
	if err := in.dir.WriteWorkload(w); err != nil {
		return in, err
	}
	for _, source := range []string{workload.Left, workload.Right} {
		paths, err := in.dir.Paths(source)
		if err != nil {
			return in, err
		}
		for _, path := range paths {
			in.args = append(in.args, source+"="+path)
		}
	}
	return in, nil
}

// remove only frees the disk sooner than the parent directory's removal.
func (in inputFiles) remove() { _ = os.RemoveAll(string(in.dir)) }

// cost is what a program took from its start to its exit.
type cost struct {
	wall, cpu time.Duration
	peakBytes int // zero where that cannot be measured
}

// run runs a command with a join file and the input as its last arguments.
func (in inputFiles) run(ctx context.Context, joinFile []byte, stdout io.Writer, program string, args ...string) (c cost, _ error) {
	file := filepath.Join(string(in.dir), "join.yaml")
	if err := os.WriteFile(file, joinFile, 0o600); err != nil {
		return c, err
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append(append(args, "-c", file), in.args...)...)
	cmd.Env = []string{"HOME=" + string(in.dir), "TMPDIR=" + string(in.dir)} // away from the user's NATS contexts and credentials
	cmd.Stdout, cmd.Stderr = stdout, &complaints
	settle()
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	// The kernel's own peak for a child starts at that of its parent, so it is sampled.
	for samples := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-samples:
			used, _ := readUsage(cmd.Process.Pid) // it may just have exited
			c.peakBytes = max(c.peakBytes, used.residentBytes)
		case err := <-exited:
			if err != nil {
				return c, fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
			}
			c.wall, c.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return c, nil
		}
	}
}

// costs is several runs of a program on one workload.
type costs struct{ rate, cpu, peak sample }

func (all *costs) add(c cost, w workload.Workload) {
	all.rate = append(all.rate, rate(w, c.wall))
	all.cpu, all.peak = append(all.cpu, float64(c.cpu.Nanoseconds())/float64(w.Size())), append(all.peak, float64(c.peakBytes))
}

func rate(w workload.Workload, took time.Duration) float64 { return float64(w.Size()) / took.Seconds() }

var costColumns = []string{"Records/s", "CPU a record", "Peak memory"}

func (all *costs) cells() []string {
	return []string{count(all.rate.median()), fmt.Sprintf("%.0f ns", all.cpu.median()), fmt.Sprintf("%.0f MB", all.peak.quantile(1)/1e6)}
}

// beside returns the cells of a rival's rate, and of the ratio to it.
func (all *costs) beside(rival sample) []string {
	if len(rival) == 0 {
		return []string{"", ""}
	}
	return []string{count(rival.median()), times(all.rate.over(rival).median())}
}

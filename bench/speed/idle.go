//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// settleTime lets a worker finish starting before it counts as idle.
const settleTime = 2 * time.Second

// usage is what a process has consumed.
type usage struct {
	cpu           time.Duration
	residentBytes int
}

// idle measures the worker program while it owns every shard and no record comes.
func (b *bench) idle(ctx context.Context) error {
	if _, err := readUsage(os.Getpid()); errors.Is(err, errors.ErrUnsupported) {
		log.Print("idle is skipped: it is measured only on Linux")
		return nil
	}
	log.Print("building the worker")
	program := filepath.Join(b.dir, "worker")
	build := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/jetjoin/jetjoin/cmd/worker")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+b.dir)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the worker: %w\n%s", err, output)
	}

	t := newTable("Idle worker", "Replicas", "Shards", "Share of a core", "Resident memory")
	defer t.print()
	for _, r := range orElse(b.replicas, 1) {
		var share, resident sample
		for range b.runs {
			used, err := b.runIdle(ctx, r, program)
			if err != nil {
				return err
			}
			share, resident = append(share, used.cpu.Seconds()/b.span.Seconds()), append(resident, float64(used.residentBytes))
		}
		t.add(r.String(), count(workload.Shards), fmt.Sprintf("%.1f%%", 100*share.median()), fmt.Sprintf("%.1f MB", resident.median()/1e6))
	}
	return nil
}

// runIdle returns the CPU time used in one span, and the memory held at its end.
func (b *bench) runIdle(ctx context.Context, r replicas, program string) (usage, error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return usage{}, err
	}
	defer h.close()
	empty, err := h.create(ctx, workload.Basic, workload.Layout{Pack: 1})
	if err != nil {
		return usage{}, err
	}
	file := filepath.Join(b.dir, "idle.yaml")
	if err := os.WriteFile(file, empty.file, 0o600); err != nil {
		return usage{}, err
	}

	worker := exec.Command(program, "run", "-c", file, "-s", h.url())
	worker.Env = []string{"HOME=" + b.dir} // away from the user's NATS contexts and credentials
	if err := worker.Start(); err != nil {
		return usage{}, err
	}
	defer func() {
		_ = worker.Process.Kill() // it may have ended already
		_ = worker.Wait()
	}()
	if err := empty.awaitOwners(ctx); err != nil {
		return usage{}, err
	}
	before, err := usageAfter(ctx, settleTime, worker.Process.Pid)
	if err != nil {
		return usage{}, err
	}
	after, err := usageAfter(ctx, b.span, worker.Process.Pid)
	return usage{after.cpu - before.cpu, after.residentBytes}, err
}

func usageAfter(ctx context.Context, wait time.Duration, pid int) (usage, error) {
	if err := sleep(ctx, wait); err != nil {
		return usage{}, err
	}
	return readUsage(pid)
}

//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jetjoin/jetjoin/bench/internal/build"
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
	program, err := build.Program(ctx, b.dir, "worker")
	if err != nil {
		return err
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
		t.add(r.String(), count(workload.Shards), percent(share.median()), fmt.Sprintf("%.1f MB", resident.median()/1e6))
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
	worker, err := h.spawnWorker(ctx, program, empty)
	if err != nil {
		return usage{}, err
	}
	defer worker.Kill()
	before, err := usageAfter(ctx, settleTime, worker.ID())
	if err != nil {
		return usage{}, err
	}
	after, err := usageAfter(ctx, b.span, worker.ID())
	return usage{after.cpu - before.cpu, after.residentBytes}, err
}

func usageAfter(ctx context.Context, wait time.Duration, pid int) (usage, error) {
	if err := sleep(ctx, wait); err != nil {
		return usage{}, err
	}
	return readUsage(pid)
}

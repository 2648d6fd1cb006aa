//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// settleTime lets a worker's polls slow down before it counts as idle.
const settleTime = natsx.IdleTime + 2*time.Second

// idle compares this source with the release while one worker runs many joins and no record comes.
func (b *bench) idle(ctx context.Context) error {
	if _, err := readUsage(os.Getpid()); errors.Is(err, errors.ErrUnsupported) {
		log.Print("idle is skipped: it is measured only on Linux")
		return nil
	}
	programs, err := b.workers(ctx)
	if err != nil {
		return err
	}
	t := newTable("Idle joins", "Replicas", "Joins", "Worker", "Worker's CPU", "Servers' CPU", "Together", "To the release's", "Worker's memory")
	t.note = "Each join has from and output.subject, and has made one row. CPU is the share of a core."
	defer t.print()
	for _, r := range orElse(b.replicas, 1) {
		cpu, resident := make([]shares, len(programs)), make([]sample, len(programs))
		for range b.runs {
			for i, p := range programs {
				used, bytes, err := b.runIdle(ctx, p, r)
				if err != nil {
					return err
				}
				log.Printf("%s, idle, replicas %d: %s of CPU in the worker and %s in the servers", p.name, r, used.client, used.servers)
				cpu[i].add(used)
				resident[i] = append(resident[i], float64(bytes))
			}
		}
		for i, s := range cpu {
			t.add(r.String(), count(float64(b.idleJoins)), programs[i].name, percent(s.worker.median()), percent(s.servers.median()), percent(s.both.median()),
				toRelease(cpu, i, func(s shares) sample { return s.both }), fmt.Sprintf("%.0f MB", resident[i].median()/1e6))
		}
	}
	return nil
}

// runIdle returns the CPU time of one span, and the worker's memory at its end.
func (b *bench) runIdle(ctx context.Context, p program, r replicas) (used spent, residentBytes int, _ error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return used, 0, err
	}
	defer h.close()
	all := make([]*userStreams, b.idleJoins)
	for i := range all {
		if all[i], err = h.createUserStreams(ctx); err != nil {
			return used, 0, err
		}
	}
	// One pair shows that each join works before the span, and another that it still does.
	w := workload.Basic.Sized(4)
	worker, err := h.startJoins(ctx, p, w, all...)
	if err != nil {
		return used, 0, err
	}
	defer worker.Kill()
	if err := errors.Join(joinPair(ctx, all, 0), sleep(ctx, settleTime)); err != nil {
		return used, 0, err
	}
	end, err := h.observeWorker(worker, "idle")
	if err != nil {
		return used, 0, err
	}
	slept := sleep(ctx, b.span)
	used, err = end()
	held, errHeld := readUsage(worker.ID())
	return used, held.residentBytes, errors.Join(slept, err, errHeld, joinPair(ctx, all, 1))
}

// joinPair sends every join the pair with some number, and checks all the rows up to its own.
func joinPair(ctx context.Context, all []*userStreams, pair int) error {
	w := workload.Basic.Sized(2*pair + 2)
	for _, u := range all {
		if err := u.flood(ctx, w, span(2*pair, w.Size())); err != nil {
			return err
		}
	}
	for _, u := range all {
		if err := u.await(ctx, workload.Target, pair+1); err != nil {
			return err
		}
		if _, err := u.checkRows(ctx, w.Rows()); err != nil {
			return err
		}
	}
	return nil
}

//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

const (
	fleetSize = 4
	// calmTime is how long no lease must have moved for the jobs to count as spread.
	calmTime = 1500 * time.Millisecond
)

// spread shows how evenly several worker processes share the path from a user's streams to a user's stream.
func (b *bench) spread(ctx context.Context) error {
	p, err := b.worker(ctx)
	if err != nil {
		return err
	}
	t := newTable("Four workers", "Replicas", "Records", "Backlog", "Busiest worker's share", "Idlest worker's share")
	t.note = "Shares are of the four workers' CPU time. The backlog is the records that had no row yet when the last was published."
	defer t.print()
	w := workload.Basic.Sized(b.records)
	for _, r := range orElse(b.replicas, 1) {
		var behind, busiest, idlest sample
		for range b.runs {
			cpu, backlog, err := b.runFleet(ctx, p, r, w)
			if err != nil {
				return err
			}
			var total float64
			for _, seconds := range cpu {
				total += seconds
			}
			behind, busiest, idlest = append(behind, float64(backlog)), append(busiest, slices.Max(cpu)/total), append(idlest, slices.Min(cpu)/total)
		}
		t.add(r.String(), count(float64(w.Size())), count(behind.median()), percent(busiest.median()), percent(idlest.median()))
	}
	return nil
}

// runFleet floods the workers once they have spread the jobs, and returns the CPU seconds that each took up to the last row.
func (b *bench) runFleet(ctx context.Context, p program, r replicas, w workload.Workload) (cpu []float64, backlog int, _ error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	defer h.close()
	u, err := h.createUserStreams(ctx)
	if err != nil {
		return nil, 0, err
	}
	join, err := h.createJoin(ctx, w.StreamsFile(u.join, u.replicas))
	if err != nil {
		return nil, 0, err
	}
	var workers []running
	for n := range fleetSize {
		worker, err := h.spawn(p, [][]byte{join.file}, "--id", fmt.Sprint(n))
		if err != nil {
			return nil, 0, err
		}
		defer worker.Kill()
		workers = append(workers, worker)
	}
	jobs, err := join.awaitSpread(ctx)
	if err != nil {
		return nil, 0, err
	}
	settle()
	var ends []func() (spent, error)
	for n, worker := range workers {
		h.label = fmt.Sprintf("spread-%d-r%d", n, r)
		end, err := h.observe(worker.ID(), worker.profiler(), nil)
		if err != nil {
			return nil, 0, err
		}
		ends = append(ends, end)
	}
	rows := w.Rows()
	if err := u.flood(ctx, w, w.Order()); err != nil {
		return nil, 0, err
	}
	target, err := u.state(ctx, workload.Target)
	if err := errors.Join(err, u.await(ctx, workload.Target, rows.Missing())); err != nil {
		return nil, 0, err
	}
	for n, end := range ends {
		used, err := end()
		if err != nil {
			return nil, 0, err
		}
		log.Printf("worker %d, replicas %d: %s of CPU, for jobs %s", n, r, used.client, strings.Join(jobs[fmt.Sprint(n)], " "))
		cpu = append(cpu, used.client.Seconds())
	}
	_, err = u.checkRows(ctx, rows)
	return cpu, w.Size() - 2*int(target.Msgs), err
}

// awaitSpread returns each worker's jobs, once every worker has some, and all leases are held and calm.
func (b *backlog) awaitSpread(ctx context.Context) (jobs map[string][]string, _ error) {
	type state struct {
		workers int
		calm    bool
	}
	read := func() (state, error) {
		view, err := roster.NewTable(b.Store).Read(ctx)
		jobs = map[string][]string{}
		calm := true
		for _, job := range slices.Sorted(maps.Keys(view.Leases)) {
			lease := view.Leases[job]
			holder, held := roster.Find(view.Members, lease.Holder)
			jobs[holder.ID], calm = append(jobs[holder.ID], job), calm && held && time.Since(lease.Taken) > calmTime
		}
		return state{len(jobs), calm}, err
	}
	err := poll(ctx, pollTime, "the fleet", read, func(s state) bool { return s == state{fleetSize, true} })
	return jobs, err
}

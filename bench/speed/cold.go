//go:build unix

package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

const (
	coldMemory = "512MB"
	// fitting is how many of the records fit in that memory, with room to spare.
	fitting = 500_000
)

// cold measures a worker program in which far more records wait than fit in its memory.
func (b *bench) cold(ctx context.Context) error {
	program, err := b.worker(ctx)
	if err != nil {
		return err
	}
	t := newTable("State beyond memory", "Waiting", "Peak memory", "New keys/s", "To an empty shard", "Partners/s", "To unpacked", "Time a record")
	t.note = "One shard, with --memory " + coldMemory + " and packed records of 200 B. New keys are the last quarter of those that wait. Partners come in random order."
	defer t.print()
	rates, err := b.race(ctx, 1, []entrant{{unpacked, b.sized(workload.Basic, unpacked)}})
	if err != nil {
		return err
	}
	for _, orders := range []int{b.waiting / 10, b.waiting} {
		w := workload.NewPatient(orders)
		pace, peak, err := b.outwait(ctx, program, w)
		if err != nil {
			return err
		}
		empty, beside := pace.rate(0, min(fitting, w.Orders)), pace.rate(w.Orders/4*3, w.Orders)
		partners := pace.rate(w.Orders, 2*w.Orders)
		t.add(count(float64(w.Orders)), fmt.Sprintf("%d MB", peak/1e6), count(beside), times(beside/empty),
			count(partners), times(partners/rates[0].median()), fmt.Sprintf("%.1f µs", 1e6/pace.rate(0, 2*w.Orders)))
		log.Print(t.rows[len(t.rows)-1])
	}
	return nil
}

// pace has how many records a worker had read, at one moment after another.
type pace []reading

type reading struct {
	at      time.Time
	records int
}

// rate returns the records a second between the first readings that had reached two counts.
func (p pace) rate(from, to int) float64 {
	reached := func(records int) reading {
		return p[slices.IndexFunc(p, func(r reading) bool { return r.records >= records })]
	}
	first, last := reached(max(from, 1)), reached(to)
	return float64(last.records-first.records) / last.at.Sub(first.at).Seconds()
}

// outwait has a worker join a backlog, and checks the rows. It returns the worker's peak resident memory too.
func (b *bench) outwait(ctx context.Context, program program, w workload.Patient) (p pace, peak int64, _ error) {
	h, err := b.startHeat(ctx, 1)
	if err != nil {
		return nil, 0, err
	}
	defer h.close()
	filled, err := h.createJoin(ctx, w.JoinFile(h.nextName(), 1))
	if err != nil {
		return nil, 0, err
	}
	if err := filled.feed(ctx, 100, span(0, 2*w.Orders), w.Source, w.AppendRecord); err != nil {
		return nil, 0, err
	}
	settle()
	worker, err := h.spawn(program, [][]byte{filled.file}, "--memory", coldMemory, "--spill-dir", h.store)
	if err != nil {
		return nil, 0, err
	}
	defer worker.Kill()
	err = filled.awaitEvery(ctx, 20*time.Millisecond, func(now progress) bool {
		p = append(p, reading{time.Now(), now.records})
		return now.records >= 2*w.Orders
	})
	if worker.Kill(); err == nil {
		_, err = filled.checkRows(ctx, w.Rows())
	}
	return p, worker.PeakMemory(), err
}

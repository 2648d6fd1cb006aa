//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// patientJoin lets nothing time out.
const patientJoin = `
sources: {a: {}, b: {}}
select: [k, "a:id as a", "b:id as b"]
timeout: 1h
retries: 0`

// large has one worker hold many records before their partners come, and then
// compares that with holding a tenth as many.
type large struct{ records, pack int }

type cost struct {
	time   time.Duration
	cpu    time.Duration // the worker's
	memory int64         // the worker's resident bytes at their peak
}

func (l *large) run(ctx context.Context) error {
	if l.records < 10 {
		return errors.New("--records must be at least 10")
	}
	sizes := [2]int{l.records / 10, l.records}
	var costs [2]cost
	err := withWorker(ctx, nil, func(p program) error {
		for i, n := range sizes {
			err := withRig(ctx, setup{program: p, site: threeServers, settings: patientJoin, pack: l.pack, outputPack: l.pack}, func(r *rig) (err error) {
				costs[i], err = hold(ctx, r, n)
				return err
			})
			if err != nil {
				return err
			}
			fmt.Printf("%d records and then their partners: all joined in %.1f s; the worker took %.1f s of CPU and at most %d MB\n",
				n, costs[i].time.Seconds(), costs[i].cpu.Seconds(), costs[i].memory/1e6)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The difference leaves out what a worker needs however few records wait.
	each, size := (costs[1].memory-costs[0].memory)/int64(sizes[1]-sizes[0]), int64(len(encode(numbered(0, l.records/2))))
	fmt.Printf("ten times the records took %.1f times as long\n", costs[1].time.Seconds()/costs[0].time.Seconds())
	fmt.Printf("a waiting record costs %d B of resident memory: its own %d B and %d B more\n", each, size, each-size)
	return nil
}

func hold(ctx context.Context, r *rig, n int) (cost, error) {
	w, err := r.crew.hire()
	if err == nil {
		err = r.await(ctx, "the worker has its shards", func(report *status.Report) bool { return report.Shards[0].Owner != "" })
	}
	start := time.Now()
	for source := 0; err == nil && source < 2; source++ {
		err = r.fill(ctx, source, n)
	}
	if err != nil {
		return cost{}, err
	}
	took := time.Since(start)
	r.crew.kill(w)
	return cost{took, w.CPUTime(), w.PeakMemory()}, allJoined(ctx, r, n)
}

func allJoined(ctx context.Context, r *rig, n int) error {
	output, err := r.readOutput(ctx)
	if err != nil {
		return err
	}
	joined := make([]bool, n)
	for _, o := range output {
		if o.Reason != "" || o.Partial || joined[o.Key] {
			return fmt.Errorf("%+v is not the one whole row of its key", o)
		}
		joined[o.Key] = true
	}
	if len(output) != n {
		return fmt.Errorf("%d of %d have joined", len(output), n)
	}
	return nil
}

// fill feeds a source a record for each of n keys, and waits until those and
// as many of each source before it are read.
func (r *rig) fill(ctx context.Context, source, n int) error {
	batch := make([]check.Record, 0, mostBatch)
	for key := range n {
		if batch = append(batch, numbered(source, key)); len(batch) < mostBatch && key < n-1 {
			continue
		}
		if err := r.flow.send(ctx, batch, encode); err != nil {
			return err
		}
		batch = batch[:0]
	}
	return r.await(ctx, "the records are read", func(report *status.Report) bool { return read(report.Totals) >= (source+1)*n })
}

func numbered(source, key int) check.Record {
	return check.Record{ID: key, Key: key, Source: source, Time: epoch}
}

//go:build unix

package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// once races worker once and Flink on the same files. Both write their rows to files.
func (b *bench) once(ctx context.Context) error {
	worker, err := b.worker(ctx)
	if err != nil {
		return err
	}
	t := newTable("Joining files", slices.Concat([]string{"Workload", "Records"}, costColumns, []string{"Flink", "To Flink"})...)
	t.note = "`worker once` is timed from its start to its exit, with its check of the files' order. Flink's start-up is not counted."
	defer t.print()
	for _, w := range orElse(b.workloads, workload.Basic) {
		w = b.sized(w, flinkSQL)
		ours, theirs, err := b.raceOnFiles(ctx, worker.path, w)
		if err != nil {
			return err
		}
		t.add(slices.Concat([]string{w.Name, count(float64(w.Size()))}, ours.cells(), ours.beside(theirs))...)
	}
	return nil
}

func (b *bench) raceOnFiles(ctx context.Context, program string, w workload.Workload) (ours costs, theirs sample, _ error) {
	in, err := b.writeFiles(w)
	if err != nil {
		return ours, nil, err
	}
	defer in.remove()
	var session *flink.Session
	if b.canRun(flinkSQL, w) {
		if session, err = b.flink.Start(ctx, b.dir, flink.IntervalJoin(w), in.dir); err != nil {
			return ours, nil, err
		}
		defer session.Close()
	}
	for range b.runs {
		c, err := joinFiles(ctx, program, in, w)
		if err != nil {
			return ours, nil, err
		}
		log.Printf("once, workload %s: %d records in %s", w, w.Size(), c.wall)
		if ours.add(c, w); session == nil {
			continue
		}
		settle()
		took, err := session.Run(w.Rows())
		if err != nil {
			return ours, nil, err
		}
		theirs = append(theirs, rate(w, took))
	}
	return ours, theirs, nil
}

// joinFiles returns what worker once took, having checked its rows.
func joinFiles(ctx context.Context, program string, in inputFiles, w workload.Workload) (cost, error) {
	out, err := os.Create(filepath.Join(string(in.dir), "rows.jsonl"))
	if err != nil {
		return cost{}, err
	}
	defer os.Remove(out.Name())
	c, err := in.run(ctx, w.JoinFile("once", workload.Layout{Pack: 1}, 1), out, program, "once")
	if err = errors.Join(err, out.Close()); err != nil {
		return c, err
	}
	text, err := os.ReadFile(out.Name())
	if err != nil {
		return c, err
	}
	rows := w.Rows()
	if err := rows.AddLines(text); err != nil {
		return c, err
	}
	return c, rows.Complete()
}

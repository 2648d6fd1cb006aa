//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/nexmark"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// nexmarkLayouts are those of the contenders that can run a query, besides Flink.
var nexmarkLayouts = map[*contender]workload.Layout{
	unpacked:     {Pack: 1},
	packed:       {Pack: 100},
	routed:       {Pack: 1, Routed: true},
	routedPacked: {Pack: 100, Routed: true},
}

// nexmark races jetjoin and Flink on Nexmark's joins.
func (b *bench) nexmark(ctx context.Context) error {
	t := newTable("Nexmark", "Query", "Replicas", "Contender", "Records", "Rows", "Records/s", "To Flink")
	t.note = "Records are the events of the sources that a query reads. Flink read and wrote files, with no broker or checkpoints."
	defer t.print()
	for _, q := range orElse(b.queries, nexmark.Queries...) {
		for _, r := range orElse(b.replicas, 1) {
			trials := b.trials(q)
			var entrants []entrant
			for _, trial := range trials {
				entrants = append(entrants, trial.entrant())
			}
			rates, err := b.race(ctx, r, entrants)
			if err != nil {
				return err
			}
			rival := slices.IndexFunc(trials, func(t *trial) bool { return t.contender == flinkSQL })
			for i, trial := range trials {
				var ratio string
				if rival >= 0 && i != rival {
					ratio = times(rates[i].over(rates[rival]).median())
				}
				t.add(q.Name, r.String(), trial.contender.name,
					count(float64(trial.query.Size())), count(float64(trial.rows.Missing())), count(rates[i].median()), ratio)
			}
		}
	}
	return nil
}

// trial is a contender on a query.
type trial struct {
	contender *contender
	query     nexmark.Query
	rows      nexmark.Tally // with none added
	filled    *backlog      // from jetjoin's first run on
}

func (b *bench) trials(q nexmark.Query) (trials []*trial) {
	for _, c := range orElse(b.contenders, unpacked, packed, routedPacked, flinkSQL) {
		if _, ours := nexmarkLayouts[c]; ours || c == flinkSQL && b.flink != "" {
			sized := q.Sized(b.sized(workload.Basic, c).Size())
			trials = append(trials, &trial{contender: c, query: sized, rows: sized.Rows()})
		}
	}
	return trials
}

// entrant has a workload only for its name and size.
func (t *trial) entrant() entrant {
	run := func(ctx context.Context, h *heat, _ workload.Workload) (time.Duration, error) {
		if t.contender == flinkSQL {
			return t.runFlink(ctx, h)
		}
		return t.runWorker(ctx, h)
	}
	return entrant{&contender{name: t.contender.name, run: run}, workload.Workload{Name: t.query.Name}.Sized(t.query.Size())}
}

func (t *trial) runFlink(ctx context.Context, h *heat) (time.Duration, error) {
	dir, err := os.MkdirTemp(h.dir, "files-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := t.query.Write(flink.Files(dir)); err != nil {
		return 0, err
	}
	rows := t.rows
	return h.timeFlink(ctx, t.query.SQL, flink.Files(dir), &rows)
}

func (t *trial) runWorker(ctx context.Context, h *heat) (time.Duration, error) {
	if err := t.fill(ctx, h); err != nil {
		return 0, err
	}
	rows := t.rows
	start, err := h.runWorker(ctx, t.filled, rows.Missing(), 0)
	if err != nil {
		return 0, err
	}
	end, err := t.filled.checkRows(ctx, &rows)
	if err != nil {
		return 0, err
	}
	// The span ends at the last row, so it must not leave out much that came after it.
	p, err := t.filled.progress(ctx)
	if err == nil && (p.deadLetters > 0 || p.records < t.query.Size()*99/100) {
		err = fmt.Errorf("the worker took in %d of %d records, and made %d dead letters", p.records, t.query.Size(), p.deadLetters)
	}
	return end.Sub(start), err
}

// fill leaves the query's input in JetStream, with no trace of any reader.
func (t *trial) fill(ctx context.Context, h *heat) (err error) {
	if t.filled != nil {
		return t.filled.reset(ctx)
	}
	layout := nexmarkLayouts[t.contender]
	if t.filled, err = h.createJoin(ctx, t.query.JoinFile(h.nextName(), layout, h.cluster.Size())); err != nil {
		return err
	}
	side := func(int) string { return nexmark.Side }
	if err := t.filled.feed(ctx, layout.Pack, t.query.SideKeys(), side, nexmark.AppendSideRow); err != nil {
		return err
	}
	return t.filled.feed(ctx, layout.Pack, t.query.Events(), nexmark.Source, nexmark.AppendEvent)
}

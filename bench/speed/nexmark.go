//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/nexmark"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// nexmarkLayouts are those of the contenders that can run a query, besides Flink.
var nexmarkLayouts = map[*contender]workload.Layout{
	unpacked:     {Pack: 1},
	packed:       {Pack: 100},
	routedPacked: {Pack: 100, Routed: true},
}

// nexmark races jetjoin and Flink on Nexmark's queries.
func (b *bench) nexmark(ctx context.Context) error {
	t := newTable("Nexmark", "Query", "Replicas", "Contender", "Records", "Rows", "Records/s", "To Flink")
	t.note = "Records are the events of the sources that a query reads. For q12, Rows is the sum of the rows' counts. " +
		"Flink read and wrote files, with no broker or checkpoints."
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
	filled    []*backlog    // the joins of a chain in order, from jetjoin's first run on
}

func (b *bench) trials(q nexmark.Query) (trials []*trial) {
	rows := map[int]nexmark.Tally{} // by the number of records, since the model takes seconds
	for _, c := range orElse(b.contenders, unpacked, packed, routedPacked, flinkSQL) {
		if _, ours := nexmarkLayouts[c]; ours || c == flinkSQL && b.flink != "" {
			sized := q.Sized(b.sized(workload.Basic, c).Size())
			if _, made := rows[sized.Size()]; !made {
				rows[sized.Size()] = sized.Rows()
			}
			trials = append(trials, &trial{contender: c, query: sized, rows: rows[sized.Size()]})
		}
	}
	return trials
}

// entrant has a workload only for its name and size.
func (t *trial) entrant() entrant {
	run := func(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
		if t.contender == flinkSQL {
			rows := t.rows
			return h.timeFlink(ctx, w, t.query.SQL, t.query.Write, &rows)
		}
		return t.runWorker(ctx, h)
	}
	return entrant{&contender{name: t.contender.name, run: run}, workload.Workload{Name: t.query.Name}.Sized(t.query.Size())}
}

func (t *trial) runWorker(ctx context.Context, h *heat) (time.Duration, error) {
	if err := t.fill(ctx, h); err != nil {
		return 0, err
	}
	start, err := t.work(ctx, h)
	if err != nil {
		return 0, err
	}
	rows := t.rows
	end, err := t.filled[len(t.filled)-1].checkRows(ctx, &rows)
	if err != nil {
		return 0, err
	}
	// The span ends at the last row, so it must not leave out much that came after it.
	for i, join := range t.filled {
		p, err := join.progress(ctx)
		if err != nil {
			return 0, err
		}
		if p.deadLetters > 0 || i == 0 && p.records < t.query.Size()*99/100 {
			return 0, fmt.Errorf("join %s took in %d records, and made %d dead letters", join.Spec.Name, p.records, p.deadLetters)
		}
	}
	return end.Sub(start), nil
}

// work runs a worker for each join until the last has stored its rows, and returns when they started.
func (t *trial) work(ctx context.Context, h *heat) (start time.Time, _ error) {
	start, stop, err := h.begin()
	if err != nil {
		return start, err
	}
	defer stop()
	watch := func(ctx context.Context) error {
		defer stop()
		return t.filled[len(t.filled)-1].await(ctx, t.isDone)
	}
	for _, join := range slices.Backward(t.filled) {
		inner := watch
		watch = func(ctx context.Context) error { return h.withWorker(ctx, join, inner) }
	}
	return start, watch(ctx)
}

func (t *trial) isDone(p progress) bool {
	if t.query.ByArrival {
		return p.records >= t.query.Size() && p.windows == 0
	}
	return p.rows >= t.rows.Missing()
}

// fill leaves the query's input in JetStream, with no trace of any reader.
func (t *trial) fill(ctx context.Context, h *heat) error {
	for _, join := range t.filled {
		if err := join.reset(ctx); err != nil {
			return err
		}
	}
	if t.filled != nil {
		return nil
	}
	layout := nexmarkLayouts[t.contender]
	for _, file := range t.query.JoinFiles(h.nextName(), layout, h.cluster.Size()) {
		join, err := h.createJoin(ctx, file)
		if err != nil {
			return err
		}
		t.filled = append(t.filled, join)
	}
	if err := t.feed(ctx, t.filled[0], layout.Pack); err != nil || !t.query.ByArrival {
		return err
	}
	size := t.filled[0].Spec.Window.Size // waiting for the last window to end is no part of the work
	return sleep(ctx, time.Until(time.Now().Truncate(size).Add(size)))
}

func (t *trial) feed(ctx context.Context, first *backlog, pack int) error {
	side := func(int) string { return nexmark.Side }
	if err := first.feed(ctx, pack, t.query.SideKeys(), side, nexmark.AppendSideRow); err != nil {
		return err
	}
	if err := first.feed(ctx, pack, t.query.Events(), nexmark.Source, nexmark.AppendEvent); err != nil {
		return err
	}
	closers := t.query.Closers()
	places := span(0, len(closers))
	return first.feed(ctx, pack, places,
		func(i int) string { return closers[i].Source }, func(dst []byte, i int) []byte { return closers[i].AppendTo(dst) })
}

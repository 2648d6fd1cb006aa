//go:build unix

package main

import (
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/views"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// viewPacks has the contenders that can run a view, besides Flink. A router would take a whole backlog for
// the tables' first load and give only the final rows, which is far less work than Flink's.
var viewPacks = map[*contender]int{unpacked: 1, packed: 100}

// views races jetjoin's views and Flink's regular join on the same changes.
func (b *bench) views(ctx context.Context) error {
	t := newTable("Views", "View", "Replicas", "Contender", "Changes", "Rows and removals", "Changes/s", "To Flink")
	t.note = "All end with the same rows. Flink's figure includes its retractions. It read and wrote files, with no broker or checkpoints."
	defer t.print()
	for _, v := range views.All {
		for _, r := range orElse(b.replicas, 1) {
			var trials []*viewTrial
			var entrants []entrant
			for _, c := range orElse(b.contenders, unpacked, packed, flinkSQL) {
				if viewPacks[c] > 0 || c == flinkSQL && b.flink != "" {
					trial := &viewTrial{contender: c, history: v.History(b.sized(workload.Basic, c).Size())}
					trials, entrants = append(trials, trial), append(entrants, trial.entrant())
				}
			}
			rates, err := b.race(ctx, r, entrants)
			if err != nil {
				return err
			}
			rival := slices.IndexFunc(trials, func(t *viewTrial) bool { return t.contender == flinkSQL })
			for i, trial := range trials {
				var ratio string
				if rival >= 0 && i != rival {
					ratio = times(rates[i].over(rates[rival]).median())
				}
				t.add(v.Name, r.String(), trial.contender.name,
					count(float64(trial.history.Len())), count(float64(trial.rows.Given)), count(rates[i].median()), ratio)
			}
		}
	}
	return nil
}

// viewTrial is a contender on a view.
type viewTrial struct {
	contender *contender
	history   *views.History
	rows      *views.Rows // of the last run

	// From jetjoin's first run on. ends has the last sequence of each shard's log.
	filled *backlog
	ends   []uint64
}

// entrant has a workload only for its name and size.
func (t *viewTrial) entrant() entrant {
	run := func(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
		if t.rows = t.history.Rows(); t.contender == flinkSQL {
			return h.timeFlink(ctx, w, t.history.SQL, t.history.Write, t.rows)
		}
		return t.runWorker(ctx, h)
	}
	return entrant{&contender{name: t.contender.name, run: run}, workload.Workload{Name: t.history.Name}.Sized(t.history.Len())}
}

func (t *viewTrial) runWorker(ctx context.Context, h *heat) (time.Duration, error) {
	if err := t.fill(ctx, h); err != nil {
		return 0, err
	}
	start, stop, err := h.begin()
	if err != nil {
		return 0, err
	}
	err = h.withWorker(ctx, t.filled, func(ctx context.Context) error {
		defer stop()
		return t.filled.await(ctx, func(progress) bool { return t.settled(ctx) })
	})
	if stop(); err != nil {
		return 0, err
	}
	end, err := t.filled.checkRows(ctx, t.rows)
	return end.Sub(start), err
}

// settled reports whether every shard is known to have read its log, and to have no row still to give.
func (t *viewTrial) settled(ctx context.Context) bool {
	for shard, end := range t.ends {
		if m, _, err := t.filled.Output.Mark(ctx, shard); err != nil || m.Seq < end || m.View.Settling > 0 {
			return false
		}
	}
	return true
}

// fill leaves the changes in JetStream, with no trace of any reader.
func (t *viewTrial) fill(ctx context.Context, h *heat) (err error) {
	if t.filled != nil {
		return t.filled.reset(ctx)
	}
	pack := viewPacks[t.contender]
	if t.filled, err = h.createJoin(ctx, t.history.JoinFile(h.nextName(), pack, h.cluster.Size())); err != nil {
		return err
	}
	if err := t.filled.feed(ctx, pack, span(0, t.history.Len()), t.history.Table, t.history.AppendChange); err != nil {
		return err
	}
	for shard := range t.filled.Spec.Shards {
		log, err := t.filled.NATS.Stream(subjects.InStream(t.filled.Spec.Name, shard)).Info(ctx)
		if err != nil {
			return err
		}
		t.ends = append(t.ends, log.State.LastSeq)
	}
	return nil
}

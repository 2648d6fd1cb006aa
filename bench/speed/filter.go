//go:build unix

package main

import (
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// filter shows what the router writes to the logs when a where leaves out nine records in ten.
func (b *bench) filter(ctx context.Context) error {
	t := newTable("Filtering before the logs", "A message", "Records", "Bytes with no where", "With nine in ten filtered", "Ratio")
	defer t.print()
	h, err := b.startHeat(ctx, 1)
	if err != nil {
		return err
	}
	defer h.close()
	whole := workload.Basic.Sized(b.records)
	sieved := whole
	sieved.Sieved = true
	for _, pack := range []int{1, 100} {
		var written [2]float64
		for i, w := range []workload.Workload{whole, sieved} {
			if written[i], err = h.logBytes(ctx, w, workload.Layout{Pack: pack, Routed: true}); err != nil {
				return err
			}
		}
		t.add(count(float64(pack)), count(float64(whole.Size())), count(written[0]), count(written[1]), fmt.Sprintf("%.3f×", written[1]/written[0]))
	}
	return nil
}

// logBytes joins a workload, and returns all that was written to the shards' logs.
func (h *heat) logBytes(ctx context.Context, w workload.Workload, layout workload.Layout) (bytes float64, _ error) {
	b, err := h.backlog(ctx, w, layout)
	if err != nil {
		return 0, err
	}
	rows := w.Rows()
	err = h.withWorker(ctx, b, func(ctx context.Context) error {
		return b.await(ctx, func(p progress) bool { return p.records >= w.Size()+workload.Closers && p.rows >= rows.Missing() })
	})
	if err != nil {
		return 0, err
	}
	for shard := range b.Spec.Shards {
		log, err := b.NATS.Stream(subjects.InStream(b.Spec.Name, shard)).Info(ctx)
		if err != nil {
			return 0, err
		}
		if log.State.Msgs != log.State.LastSeq {
			return 0, fmt.Errorf("the log of shard %d has been trimmed, so its size is not what was written", shard)
		}
		bytes += float64(log.State.Bytes)
	}
	_, err = b.checkRows(ctx, rows)
	return bytes, err
}

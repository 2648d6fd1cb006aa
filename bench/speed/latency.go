//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/jetjoin/jetjoin/bench/internal/build"
)

// latency compares this source with the release under steady loads. It times each row
// from the publishing of its last record to its arrival at a JetStream consumer.
func (b *bench) latency(ctx context.Context) error {
	current, err := build.Program(ctx, b.dir, "worker")
	if err != nil {
		return err
	}
	release, err := build.Release(ctx, b.dir)
	if err != nil {
		return err
	}
	t := newTable("Latency", "Replicas", "Records/s", "Worker", "p50", "p99", "Worker's CPU", "Servers' CPU", "CPU to the release's", "p99 to one replica's")
	t.note = "From the last record published to the row received, on one worker, one record a message. CPU is the share of a core."
	defer t.print()
	single := map[int]sample{} // the p99 on one replica, by rate
	for _, f := range []flow{{1, 200}, {1, 2000}, {3, 2000}, {1, 10_000}, {3, 10_000}} {
		if len(b.replicas) > 0 && !slices.Contains(b.replicas, f.replicas) {
			continue
		}
		var ours, theirs services
		for range b.runs {
			if err := errors.Join(ours.measure(ctx, b, current, f), theirs.measure(ctx, b, release, f)); err != nil {
				return err
			}
		}
		var toSingle string
		if f.replicas == 1 {
			single[f.rate] = ours.p99
		} else if single[f.rate] != nil {
			toSingle = times(ours.p99.over(single[f.rate]).median())
		}
		t.add(append(ours.cells(f, "this source"), times(ours.cpu.over(theirs.cpu).median()), toSingle)...)
		t.add(append(theirs.cells(f, "the release"), "", "")...)
	}
	return nil
}

// services is several runs of one program under one flow.
type services struct{ p50, p99, worker, servers, cpu sample }

func (all *services) measure(ctx context.Context, b *bench, program string, f flow) error {
	s, err := b.serve(ctx, program, f)
	if err != nil {
		return err
	}
	log.Printf("%d records/s, replicas %d: p99 %s", f.rate, f.replicas, milliseconds(s.waits.quantile(0.99)))
	all.p50, all.p99 = append(all.p50, s.waits.median()), append(all.p99, s.waits.quantile(0.99))
	all.worker, all.servers, all.cpu = append(all.worker, s.worker), append(all.servers, s.servers), append(all.cpu, s.worker+s.servers)
	return nil
}

func (all *services) cells(f flow, worker string) []string {
	return []string{
		f.replicas.String(), count(float64(f.rate)), worker, milliseconds(all.p50.median()), milliseconds(all.p99.median()),
		percent(all.worker.median()), percent(all.servers.median()),
	}
}

func milliseconds(seconds float64) string { return fmt.Sprintf("%.1f ms", 1e3*seconds) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

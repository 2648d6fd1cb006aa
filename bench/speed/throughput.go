//go:build unix

package main

import (
	"context"
	"slices"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// rivals races every contender on one workload.
func (b *bench) rivals(ctx context.Context) error {
	return b.throughput(ctx, "Rivals",
		orElse(b.workloads, workload.Basic), orElse(b.contenders, contenders...), orElse(b.replicas, 1, 3))
}

// variants races the main contenders on the other workloads.
func (b *bench) variants(ctx context.Context) error {
	return b.throughput(ctx, "Workloads",
		orElse(b.workloads, workload.Variants...), orElse(b.contenders, unpacked, packed, relay, handWritten), orElse(b.replicas, 1))
}

func (b *bench) throughput(ctx context.Context, title string, workloads []workload.Workload, field []*contender, sizes []replicas) error {
	t := newTable(title, "Workload", "Replicas", "Contender", "Records", "Records/s", "To relay", "To hand-written", "To packed", "To Flink")
	defer t.print()
	for _, w := range workloads {
		var entrants []entrant
		for _, c := range field {
			if b.canRun(c, w) {
				entrants = append(entrants, entrant{c, b.sized(w, c)})
			}
		}
		for _, r := range sizes {
			rates, err := b.race(ctx, r, entrants)
			if err != nil {
				return err
			}
			for i, e := range entrants {
				row := []string{w.Name, r.String(), e.contender.name, count(float64(e.workload.Size())), count(rates[i].median())}
				t.add(append(row, ratios(entrants, rates, i)...)...)
				if e.contender == flinkSQL {
					t.note = "Flink read and wrote files, with no broker, replicas or checkpoints, and its start-up is not counted."
				}
			}
		}
	}
	return nil
}

// ratios compares entrant i, if it is jetjoin, with each rival that ran. Its relay
// is the one that reads and writes what it does.
func ratios(entrants []entrant, rates []sample, i int) (cells []string) {
	own := entrants[i].contender
	limit := map[*contender]*contender{streams: streamsRelay, unpacked: relay, packed: relay}[own]
	for _, rival := range []*contender{limit, handWritten, packed, flinkSQL} {
		j := slices.IndexFunc(entrants, func(e entrant) bool { return e.contender == rival })
		if j >= 0 && own.ours && (rival != packed || own.bulk && own != packed) {
			cells = append(cells, times(rates[i].over(rates[j]).median()))
		} else {
			cells = append(cells, "")
		}
	}
	return cells
}

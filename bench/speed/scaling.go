//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// growth is two inputs that differ tenfold in one respect.
type growth struct {
	of           string
	from         int
	small, large entrant
}

// growths vary a workload around its own size.
func (b *bench) growths(c *contender, w workload.Workload) []growth {
	records := w.Size() / 2
	all := []growth{{"records", records, entrant{c, w.Sized(records)}, entrant{c, w.Sized(10 * records)}}}
	if w.Skewed {
		return all // its partners must be neighbours
	}
	waiting, few, many := w.Size()/40, w, w
	few.Apart, many.Apart = 2*waiting, 20*waiting
	all = append(all, growth{"waiting records", waiting, entrant{c, few}, entrant{c, many}})
	if c != packed || w.Name != workload.Basic.Name {
		return all
	}
	lookup := func(entries int) entrant {
		l := workload.Lookup{Entries: entries, Records: w.Size(), Origin: workload.Fed, Shards: workload.Shards}
		return entrant{looker(l), w.Sized(l.Records + l.Entries)}
	}
	entries := cmp.Or(b.entries, 100_000)
	return append(all, growth{"table", entries, lookup(entries), lookup(10 * entries)})
}

// scaling shows whether a record costs more when there are more of them.
func (b *bench) scaling(ctx context.Context) error {
	t := newTable("Scaling", "Workload", "Replicas", "Contender", "Ten times the", "From", "Time a record", "At ten times", "Ratio")
	t.note = "A table is loaded in the timed span, so its entries count as records."
	defer t.print()
	for _, w := range orElse(b.workloads, workload.Basic) {
		for _, r := range orElse(b.replicas, 1) {
			for _, c := range orElse(b.contenders, unpacked, packed) {
				if err := b.scale(ctx, t, r, entrant{c, b.sized(w, c)}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (b *bench) scale(ctx context.Context, t *table, r replicas, e entrant) error {
	if !b.canRun(e.contender, e.workload) {
		return nil
	}
	perRecord := func(rate sample) string { return fmt.Sprintf("%.2f µs", 1e6/rate.median()) }
	for _, g := range b.growths(e.contender, e.workload) {
		rates, err := b.race(ctx, r, []entrant{g.small, g.large})
		if err != nil {
			return err
		}
		small, large := rates[0], rates[1]
		t.add(e.workload.Name, r.String(), e.contender.name, g.of, count(float64(g.from)),
			perRecord(small), perRecord(large), times(small.over(large).median()))
	}
	return nil
}

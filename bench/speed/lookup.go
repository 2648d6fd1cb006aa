//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// lookup races a packed lookup against packed match: one, with as many records.
func (b *bench) lookup(ctx context.Context) error {
	t := newTable("Lookup", "Replicas", "Join", "Records", "Rows", "Records/s", "To match: one")
	t.note = "The lookup's time includes loading its table, whose entries are not counted as records."
	defer t.print()
	w := b.sized(workload.Basic, packed)
	l := workload.Lookup{Entries: cmp.Or(b.entries, 100_000), Records: w.Size(), Origin: workload.Fed, Shards: workload.Shards}
	for _, r := range orElse(b.replicas, 1) {
		rates, err := b.race(ctx, r, []entrant{{packed, w}, {looker(l), w}})
		if err != nil {
			return err
		}
		records := float64(w.Size())
		t.add(r.String(), "match: one", count(records), count(records/2), count(rates[0].median()), "")
		t.add(r.String(), "lookup in "+count(float64(l.Entries))+" entries", count(records), count(records), count(rates[1].median()), times(rates[1].over(rates[0]).median()))
	}
	return nil
}

// looker is packed jetjoin on a lookup, whatever the workload. It serves for one heat.
func looker(l workload.Lookup) *contender {
	var filled *backlog
	return &contender{name: "lookup", run: func(ctx context.Context, h *heat, _ workload.Workload) (_ time.Duration, err error) {
		if filled == nil {
			filled, err = h.lookupBacklog(ctx, l)
		} else {
			err = filled.reset(ctx)
		}
		if err != nil {
			return 0, err
		}
		return h.timeLookup(ctx, filled, l)
	}}
}

// load shows how long a table takes to load, against one of a tenth the size. A bucket has
// a message an entry, and gets smaller tables.
func (b *bench) load(ctx context.Context) error {
	t := newTable("Loading a table", "From", "Entries", "Time", "Entries", "Time", "Ratio")
	t.note = "From the worker's start to the rows of records that waited for the table. A subject has 100 entries a message."
	defer t.print()
	most := cmp.Or(b.entries, 5_000_000)
	for _, large := range []workload.Lookup{{Origin: workload.Subject, Entries: most}, {Origin: workload.Bucket, Entries: most / 10}} {
		large.Records, large.Shards = 1000, workload.Shards // which reach every shard
		small := large
		small.Entries /= 10
		var took [2]sample
		for range b.runs {
			for i, l := range []workload.Lookup{small, large} {
				d, err := b.loadOnce(ctx, l)
				if err != nil {
					return err
				}
				log.Printf("%d entries from a %s in %s", l.Entries, l.Origin, d.Round(time.Millisecond))
				took[i] = append(took[i], d.Seconds())
			}
		}
		t.add(string(large.Origin), count(float64(small.Entries)), seconds(took[0]), count(float64(large.Entries)), seconds(took[1]), times(took[1].over(took[0]).median()))
	}
	return nil
}

func (b *bench) loadOnce(ctx context.Context, l workload.Lookup) (time.Duration, error) {
	h, err := b.startHeat(ctx, 1)
	if err != nil {
		return 0, err
	}
	defer h.close()
	filled, err := h.lookupBacklog(ctx, l)
	if err != nil {
		return 0, err
	}
	return h.timeLookup(ctx, filled, l)
}

// timeLookup returns the time from a worker's start to its last row, having checked the rows and the table's size.
func (h *heat) timeLookup(ctx context.Context, b *backlog, l workload.Lookup) (time.Duration, error) {
	start, err := h.runWorker(ctx, b, l.Records, 0)
	if err != nil {
		return 0, err
	}
	end, err := b.checkLookup(ctx, l)
	return end.Sub(start), err
}

// checkLookup is checkRows, for a join that must also hold all of its table.
func (b *backlog) checkLookup(ctx context.Context, l workload.Lookup) (last time.Time, _ error) {
	p, err := b.progress(ctx)
	if err != nil {
		return last, err
	}
	if p.entries != l.Entries {
		return last, fmt.Errorf("the shards hold %d entries of %d", p.entries, l.Entries)
	}
	return b.checkRows(ctx, l.Rows())
}

func seconds(s sample) string { return fmt.Sprintf("%.2f s", s.median()) }

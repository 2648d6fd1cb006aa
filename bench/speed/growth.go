//go:build unix

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	growing "github.com/jetjoin/jetjoin/internal/store/growth"
)

// grownShards is how many shards the one shard is divided into.
const grownShards = 4

// growth compares the pause of dividing a shard that has a large table with that of its takeover.
func (b *bench) growth(ctx context.Context) error {
	t := newTable("Growing from 1 shard to 4", "Replicas", "Entries in the shard", "Growing", "Takeover after a crash", "Ratio", "Handover after a stop", "Ratio")
	t.note = "Growing is timed from worker apply until every new shard has given a row. One worker does all of it."
	defer t.print()
	l := workload.Lookup{Entries: cmp.Or(b.entries, 1_000_000), Records: 1, Origin: workload.Subject, Shards: 1}
	for _, r := range orElse(b.replicas, 1) {
		var growths, crashes, stops sample
		for range b.runs {
			pause, err := b.growOnce(ctx, r, l)
			if err != nil {
				return err
			}
			takeovers, err := b.relayRace(ctx, r, l)
			if err != nil {
				return err
			}
			growths, crashes, stops = append(growths, pause.Seconds()), append(crashes, takeovers[0]), append(stops, takeovers[1])
		}
		t.add(r.String(), count(float64(l.Entries)), seconds(growths),
			seconds(crashes), times(growths.over(crashes).median()), seconds(stops), times(growths.over(stops).median()))
	}
	return nil
}

// growOnce returns the time from the start of a growth to the last row of some records that follow its barrier.
func (b *bench) growOnce(ctx context.Context, r replicas, l workload.Lookup) (time.Duration, error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return 0, err
	}
	defer h.close()
	filled, err := h.lookupBacklog(ctx, l)
	if err != nil {
		return 0, err
	}
	var began time.Time
	err = h.withWorker(ctx, filled, func(ctx context.Context) (err error) {
		if err := filled.await(ctx, func(p progress) bool { return p.rows >= l.Records }); err != nil {
			return err
		}
		began = time.Now()
		if err := filled.growToBarrier(ctx); err != nil {
			return err
		}
		before := l.Records
		l.Records += 100 // which reach every shard
		if err := filled.feedOrders(ctx, l, before); err != nil {
			return err
		}
		return filled.await(ctx, func(p progress) bool { return p.rows >= l.Records })
	})
	if err != nil {
		return 0, err
	}
	last, err := filled.checkLookup(ctx, l)
	return last.Sub(began), err
}

// growToBarrier begins a growth, and returns once the router hashes by the new number.
func (b *backlog) growToBarrier(ctx context.Context) (err error) {
	if err := growing.Begin(ctx, b.Store, grownShards); err != nil {
		return err
	}
	if b.Store, err = b.Latest(ctx); err != nil {
		return err
	}
	for {
		if label, _, err := b.Shard(0).LastBundle(ctx, shardlog.Router); err != nil || label.Shards == grownShards {
			return err
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
}

//go:build unix

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// takeover shows how long a shard with a large table stands still when its worker goes.
func (b *bench) takeover(ctx context.Context) error {
	t := newTable("Takeover with a table", "Replicas", "Entries in the shard", "After a crash", "After a stop")
	t.note = "From the worker's end to the next one's first row. A crash includes the wait for its leases."
	defer t.print()
	l := workload.Lookup{Entries: cmp.Or(b.entries, 1_000_000), Records: 1, Origin: workload.Subject, Shards: 1}
	for _, r := range orElse(b.replicas, 1) {
		var crashes, stops sample
		for range b.runs {
			pauses, err := b.relayRace(ctx, r, l)
			if err != nil {
				return err
			}
			crashes, stops = append(crashes, pauses[0]), append(stops, pauses[1])
		}
		t.add(r.String(), count(float64(l.Entries)), seconds(crashes), seconds(stops))
	}
	return nil
}

// relayRace has three workers make a row each, and returns the seconds from the end of one to
// the row of the next. The first loses its connection just after the load, and the second stops.
func (b *bench) relayRace(ctx context.Context, r replicas, l workload.Lookup) (pauses []float64, _ error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return nil, err
	}
	defer h.close()
	filled, err := h.lookupBacklog(ctx, l)
	if err != nil {
		return nil, err
	}
	ended, err := h.leg(ctx, filled, l.Records, true)
	for err == nil && len(pauses) < 2 {
		var row time.Time
		before := ended
		l.Records++
		if err = filled.feedOrders(ctx, l, l.Records-1); err == nil {
			ended, err = h.leg(ctx, filled, l.Records, false)
		}
		if err == nil {
			row, err = filled.checkLookup(ctx, l)
		}
		pauses = append(pauses, row.Sub(before).Seconds())
	}
	return pauses, err
}

// leg runs a worker until there are so many rows, and returns when it crashed or was told to stop.
func (h *heat) leg(ctx context.Context, b *backlog, rows int, crash bool) (ended time.Time, _ error) {
	js, err := h.connect()
	if err != nil {
		return ended, err
	}
	var unreached error
	err = b.work(ctx, js, func(ctx context.Context) error {
		unreached = b.await(ctx, func(p progress) bool { return p.rows >= rows })
		if ended = time.Now(); crash {
			js.Conn().Close()
		}
		return unreached
	})
	if crash && unreached == nil {
		return ended, nil // all that the worker can say is that its connection is closed
	}
	return ended, err
}

package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/speed/cluster"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// heat is a fresh cluster and the backlogs on it, for measurements that are to be compared.
type heat struct {
	*bench
	cluster  *cluster.Cluster
	js       jetstream.JetStream // the harness's own connection
	backlogs map[backlogKey]*backlog
}

type backlogKey struct {
	workload workload.Workload
	layout   workload.Layout
}

// entrant is a contender with its input.
type entrant struct {
	contender *contender
	workload  workload.Workload
}

func (b *bench) startHeat(ctx context.Context, r replicas) (*heat, error) {
	c, err := cluster.Start(ctx, b.dir, int(r))
	if err != nil {
		return nil, err
	}
	js, err := c.Connect()
	if err != nil {
		c.Close()
		return nil, err
	}
	return &heat{bench: b, cluster: c, js: js, backlogs: map[backlogKey]*backlog{}}, nil
}

func (h *heat) close() {
	h.js.Conn().Close()
	h.cluster.Close()
}

// race returns each entrant's records a second. The entrants take turns, so that
// a change in the machine's speed touches them all.
func (b *bench) race(ctx context.Context, r replicas, entrants []entrant) ([]sample, error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return nil, err
	}
	defer h.close()
	rates := make([]sample, len(entrants))
	for range b.runs {
		for i, e := range entrants {
			label := fmt.Sprintf("%s, workload %s, replicas %d", e.contender, e.workload, r)
			took, err := e.contender.run(ctx, h, e.workload)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", label, err)
			}
			log.Printf("%s: %d records in %s", label, e.workload.Size(), took.Round(time.Millisecond))
			rates[i] = append(rates[i], float64(e.workload.Size())/took.Seconds())
		}
	}
	return rates, nil
}

// backlog returns a workload's records in JetStream, with no trace of any reader.
func (h *heat) backlog(ctx context.Context, w workload.Workload, layout workload.Layout) (*backlog, error) {
	defer runtime.GC() // no contender pays for the garbage made before it
	key := backlogKey{w, layout}
	if b, filled := h.backlogs[key]; filled {
		return b, b.reset(ctx)
	}
	b, err := h.create(ctx, w, layout)
	if err != nil {
		return nil, err
	}
	h.backlogs[key] = b
	return b, b.fill(ctx, w, layout.Pack)
}

//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// With two shards and two workers, each event moves exactly one shard.
const (
	pauseShards = 2
	pauseJoin   = patientJoin + "\nshards: 2"
)

// pauses measures how long a shard stands still when it changes hands.
type pauses struct {
	waiting []int // records in each shard
	times   int
}

// event befalls the given worker, which owns one shard while another owns the other.
type event struct {
	name   string
	befall func(context.Context, *crew, *worker) error
}

const scaleUp = "scale-up"

var departures = []event{
	{"SIGTERM", func(ctx context.Context, c *crew, w *worker) error { return c.dismiss(ctx, w) }},
	{"SIGKILL", func(_ context.Context, c *crew, w *worker) error { c.kill(w); return nil }},
	{"freeze", func(_ context.Context, _ *crew, w *worker) error { w.Signal(syscall.SIGSTOP); return nil }},
}

func (p *pauses) run(ctx context.Context) error {
	if p.times < 1 {
		return errors.New("--times must be at least 1")
	}
	fmt.Println("A pause is the longest that a pair of records took to become a stored row.")
	return withWorker(ctx, nil, func(built program) error {
		for _, waiting := range p.waiting {
			set := setup{program: built, site: threeServers, settings: pauseJoin, pack: 100, outputPack: 1}
			err := withRig(ctx, set, func(r *rig) error { return p.measure(ctx, r, waiting) })
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *pauses) measure(ctx context.Context, r *rig, waiting int) error {
	if err := r.crew.scale(ctx, 1); err != nil {
		return err
	}
	if err := r.fill(ctx, 0, waiting*pauseShards); err != nil {
		return err
	}
	probe, measured := &probe{}, map[string][]time.Duration{}
	ctx, stopProbing := context.WithCancel(ctx)
	defer stopProbing()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return probe.send(ctx, r) })
	group.Go(func() error { return probe.receive(ctx, r) })
	group.Go(func() error {
		defer stopProbing()
		err := probe.awaitFlow(ctx)
		for i := 0; err == nil && i < p.times*len(departures); i++ {
			err = comeAndGo(ctx, r, probe, departures[i%len(departures)], measured)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	fmt.Printf("%d records waiting in the shard\n", waiting)
	printPauses(scaleUp, measured[scaleUp])
	for _, e := range departures {
		printPauses(e.name, measured[e.name])
	}
	return nil
}

// comeAndGo measures a second worker's arrival, and then its departure.
func comeAndGo(ctx context.Context, r *rig, probe *probe, departure event, measured map[string][]time.Duration) error {
	// settle ends a measurement once the shard has moved and caught up.
	settle := func(name string, owned func(first, second string) bool) error {
		err := r.await(ctx, "the shard has moved", func(report *status.Report) bool {
			return owned(report.Shards[0].Owner, report.Shards[1].Owner)
		})
		if err == nil {
			err = probe.awaitFlow(ctx)
		}
		measured[name] = append(measured[name], probe.takeLongest())
		return err
	}

	probe.takeLongest()
	w, err := r.crew.hire()
	if err != nil {
		return err
	}
	if err := settle(scaleUp, func(first, second string) bool { return first == w.id || second == w.id }); err != nil {
		return err
	}
	if err := departure.befall(ctx, &r.crew, w); err != nil {
		return err
	}
	defer r.crew.kill(w)
	return settle(departure.name, func(first, second string) bool { return first == second && first != "" })
}

func printPauses(name string, pauses []time.Duration) {
	slices.Sort(pauses)
	fmt.Printf("  %-9s median %5.2f s, longest %5.2f s, of %d\n", name, pauses[len(pauses)/2].Seconds(), slices.Max(pauses).Seconds(), len(pauses))
}

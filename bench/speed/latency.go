//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// pulse is a steady load, in records a second.
type pulse int

func (p pulse) String() string { return strconv.Itoa(int(p)) }

var pulses = []pulse{200, 2000, 10_000}

// latency compares this source with the release under steady loads, from a user's streams to a user's stream.
func (b *bench) latency(ctx context.Context) error {
	programs, err := b.workers(ctx)
	if err != nil {
		return err
	}
	t := newTable("Latency", "Replicas", "Records/s", "Worker", "p50", "p99", "Worker's CPU", "Servers' CPU", "p50 to the release's", "CPU to the release's")
	t.note = "From a row's last record published to the row received from the target, on one worker. CPU is the share of a core."
	defer t.print()
	for _, r := range orElse(b.replicas, 1, 3) {
		rates := pulses
		if r > 1 {
			rates = rates[1:]
		}
		for _, rate := range orElse(b.rates, rates...) {
			all := make([]services, len(programs))
			for range b.runs {
				for i, p := range programs {
					waits, used, err := b.serve(ctx, p, r, int(rate))
					if err != nil {
						return err
					}
					log.Printf("%s, %d records/s, replicas %d: p50 %s", p.name, rate, r, milliseconds(waits.median()))
					all[i].add(waits, used)
				}
			}
			for i, s := range all {
				t.add(r.String(), count(float64(rate)), programs[i].name, milliseconds(s.p50.median()), milliseconds(s.p99.median()),
					percent(s.worker.median()), percent(s.servers.median()),
					toRelease(all, i, func(s services) sample { return s.p50 }), toRelease(all, i, func(s services) sample { return s.both }))
			}
		}
	}
	return nil
}

// shares is the share of a core that a worker and the servers took, in several runs.
type shares struct{ worker, servers, both sample }

func (s *shares) add(used spent) {
	worker, servers := used.share()
	s.worker, s.servers, s.both = append(s.worker, worker), append(s.servers, servers), append(s.both, worker+servers)
}

// services is several runs of one program under one load.
type services struct {
	shares
	p50, p99 sample
}

func (s *services) add(waits sample, used spent) {
	s.p50, s.p99 = append(s.p50, waits.median()), append(s.p99, waits.quantile(0.99))
	s.shares.add(used)
}

// serve runs a worker under a steady load, and returns each row's latency in seconds.
func (b *bench) serve(ctx context.Context, p program, r replicas, rate int) (waits sample, used spent, _ error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return nil, used, err
	}
	defer h.close()
	u, err := h.createUserStreams(ctx)
	if err != nil {
		return nil, used, err
	}
	warmUp := rate / 2 // records whose rows are checked but not timed
	w := workload.Basic.Sized(warmUp + int(b.span.Seconds()*float64(rate)))
	worker, err := h.startJoins(ctx, p, w, u)
	if err != nil {
		return nil, used, err
	}
	defer worker.Kill()

	sent, received := make([]time.Time, w.Size()), make([]time.Time, w.Size())
	ctx, cancel := context.WithTimeout(ctx, b.span+2*patience)
	defer cancel()
	var end func() (spent, error)
	group, flowing := errgroup.WithContext(ctx)
	group.Go(func() error { return u.receive(flowing, w.Rows(), received) })
	group.Go(func() (err error) {
		if err := errors.Join(u.trickle(flowing, w, rate, span(0, warmUp), sent), u.await(flowing, workload.Target, warmUp/2)); err != nil {
			return err
		}
		if end, err = h.observeWorker(worker, fmt.Sprint("latency-", rate)); err != nil {
			return err
		}
		return u.trickle(flowing, w, rate, span(warmUp, w.Size()), sent)
	})
	if err := group.Wait(); err != nil {
		return nil, used, err
	}
	if used, err = end(); err != nil {
		return nil, used, err
	}
	for left := warmUp; left < w.Size(); left += 2 {
		waits = append(waits, received[left].Sub(sent[left+1]).Seconds())
	}
	_, err = u.checkRows(ctx, w.Rows()) // a repeat may have come after the last row
	return waits, used, err
}

// receive notes when each row came to a consumer of the target, under the number of its left record.
func (u *userStreams) receive(ctx context.Context, rows *workload.Tally, received []time.Time) error {
	reader, err := u.js.OrderedConsumer(ctx, u.target(), jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	messages, err := reader.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for rows.Missing() > 0 {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return fmt.Errorf("waiting for %d more rows: %w", rows.Missing(), err)
		}
		now := time.Now()
		n, err := rows.Add(msg.Data())
		if err != nil {
			return err
		}
		received[n] = now
	}
	return nil
}

//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// flow is a steady load.
type flow struct {
	replicas replicas
	rate     int // records a second
}

// service is how a worker served a flow.
type service struct {
	waits sample // each row's latency, in seconds
	// worker and servers are shares of a core. They are zero where they cannot be measured.
	worker, servers float64
}

// serve runs a worker program under a flow.
func (b *bench) serve(ctx context.Context, program string, f flow) (s service, _ error) {
	h, err := b.startHeat(ctx, f.replicas)
	if err != nil {
		return s, err
	}
	defer h.close()
	warmUp := f.rate / 2 // records whose rows are checked but not timed
	w := workload.Basic.Sized(warmUp + int(b.span.Seconds())*f.rate)
	live, err := h.create(ctx, w, workload.Layout{Pack: 1})
	if err != nil {
		return s, err
	}
	reader, err := h.js.OrderedConsumer(ctx, subjects.OutStream(live.Spec.Name),
		jetstream.OrderedConsumerConfig{FilterSubjects: []string{subjects.Rows(live.Spec.Name)}})
	if err != nil {
		return s, err
	}
	worker, err := h.spawnWorker(ctx, program, live)
	if err != nil {
		return s, err
	}
	defer worker.Kill()

	sent, received := make([]time.Time, w.Size()), make([]time.Time, w.Size())
	ctx, cancel := context.WithTimeout(ctx, b.span+patience)
	defer cancel()
	workerShare, serversShare := meter(worker), meter(h.cluster.Servers()...)
	group, flowing := errgroup.WithContext(ctx)
	group.Go(func() error { return receive(flowing, reader, w.Rows(), received) })
	group.Go(func() error { return live.trickle(flowing, w, f.rate, sent) })
	if err := errors.Join(group.Wait(), workerShare(&s.worker), serversShare(&s.servers)); err != nil {
		return s, err
	}
	for left := warmUp; left < w.Size(); left += 2 {
		s.waits = append(s.waits, received[left].Sub(sent[left+1]).Seconds())
	}
	_, err = live.checkRows(ctx, w.Rows()) // a repeat may have come after the last row
	return s, err
}

// meter returns a function that tells what share of a core some processes have used since.
func meter(processes ...*cluster.Process) func(share *float64) error {
	total := func() (cpu time.Duration, _ error) {
		for _, p := range processes {
			used, err := readUsage(p.ID())
			if err != nil && !errors.Is(err, errors.ErrUnsupported) {
				return 0, err
			}
			cpu += used.cpu
		}
		return cpu, nil
	}
	start := time.Now()
	before, errBefore := total()
	return func(share *float64) error {
		after, err := total()
		*share = (after - before).Seconds() / time.Since(start).Seconds()
		return errors.Join(errBefore, err)
	}
}

// trickle publishes on a fixed schedule and waits for no reply, so that a slow
// server cannot slow the load down.
func (b *backlog) trickle(ctx context.Context, w workload.Workload, rate int, sent []time.Time) error {
	start := time.Now()
	for n := range sent {
		due := start.Add(time.Duration(n) * time.Second / time.Duration(rate))
		if early := time.Until(due); early > 0 {
			if err := sleep(ctx, max(early, time.Millisecond)); err != nil {
				return err
			}
		}
		sent[n] = time.Now()
		if _, err := b.JS.PublishAsync(subjects.In(b.Spec.Name, w.Shard(n), workload.Source(n)), w.AppendRecord(nil, n)); err != nil {
			return err
		}
	}
	return nil
}

// receive notes when each row came, under the number of its left record.
func receive(ctx context.Context, reader jetstream.Consumer, rows *workload.Tally, received []time.Time) error {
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

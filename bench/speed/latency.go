//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

const (
	liveRate = 10_000 // records a second
	// warmUp is the records whose rows are checked but not timed.
	warmUp = liveRate / 2
)

// latency times each row from the publishing of its last record to its arrival
// at a JetStream consumer.
func (b *bench) latency(ctx context.Context) error {
	t := newTable("Latency", "Replicas", "Records/s", "p50", "p99")
	t.note = "From the last record published to the row received, on one worker, one record a message."
	defer t.print()
	for _, r := range orElse(b.replicas, 1, 3) {
		var p50, p99 sample
		for range b.runs {
			waits, err := b.runLive(ctx, r)
			if err != nil {
				return err
			}
			p50, p99 = append(p50, waits.median()), append(p99, waits.quantile(0.99))
		}
		t.add(r.String(), count(liveRate), fmt.Sprintf("%.1f ms", 1e3*p50.median()), fmt.Sprintf("%.1f ms", 1e3*p99.median()))
	}
	return nil
}

// runLive returns each row's latency in seconds.
func (b *bench) runLive(ctx context.Context, r replicas) (waits sample, _ error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return nil, err
	}
	defer h.close()
	w := workload.Basic.Sized(warmUp + int(b.span.Seconds()*liveRate))
	live, err := h.create(ctx, w, workload.Layout{Pack: 1})
	if err != nil {
		return nil, err
	}
	reader, err := h.js.OrderedConsumer(ctx, subjects.OutStream(live.Spec.Name),
		jetstream.OrderedConsumerConfig{FilterSubjects: []string{subjects.Rows(live.Spec.Name)}})
	if err != nil {
		return nil, err
	}

	sent, received := make([]time.Time, w.Size()), make([]time.Time, w.Size())
	err = h.withWorker(ctx, live, func(ctx context.Context) error {
		if err := live.awaitOwners(ctx); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, b.span+patience)
		defer cancel()
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return receive(ctx, reader, w.Rows(), received) })
		group.Go(func() error { return live.trickle(ctx, w, sent) })
		return group.Wait()
	})
	if err != nil {
		return nil, err
	}
	for left := warmUp; left < w.Size(); left += 2 {
		waits = append(waits, received[left].Sub(sent[left+1]).Seconds())
	}
	_, err = live.checkRows(ctx, w.Rows()) // a repeat may have come after the last row
	return waits, err
}

// trickle publishes on a fixed schedule and waits for no reply, so that a slow
// server cannot slow the load down.
func (b *backlog) trickle(ctx context.Context, w workload.Workload, sent []time.Time) error {
	start := time.Now()
	for n := range sent {
		due := start.Add(time.Duration(n) * time.Second / liveRate)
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

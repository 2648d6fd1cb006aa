//go:build unix

package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// flow feeds records at a steady rate, whatever the workers are doing, and
// catches up after an outage.
type flow struct {
	feeder *feed.Feeder
	stored atomic.Int64
}

// run feeds the least number of records over the planned time, and goes on at
// that rate until stop is closed. Then it feeds what is left at once.
func (f *flow) run(ctx context.Context, input *load, least int, planned time.Duration, stop <-chan struct{}) error {
	const pace = 10 * time.Millisecond
	for start, stopped := time.Now(), false; !stopped || len(input.records) < least; {
		due := least
		if !stopped {
			due = int(float64(least) * time.Since(start).Seconds() / planned.Seconds())
		}
		if err := f.send(ctx, input.next(min(due-len(input.records), mostBatch))); err != nil {
			return err
		}
		select {
		case <-stop:
			stopped = true
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pace):
		}
	}
	if err := f.send(ctx, input.rest()); err != nil {
		return err
	}
	return f.send(ctx, input.closing())
}

// send returns once the records are stored.
func (f *flow) send(ctx context.Context, records []check.Record) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	batch := make([]feed.Record, len(records))
	for i, r := range records {
		batch[i] = feed.Record{Source: sources[r.Source], Data: encode(r)}
	}
	if err := f.feeder.Publish(ctx, batch...); err != nil {
		return fmt.Errorf("feeding: %w", err)
	}
	f.stored.Add(int64(len(batch)))
	return nil
}

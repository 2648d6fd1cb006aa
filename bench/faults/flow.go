//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// flow feeds records at a steady rate, whatever the workers are doing, and
// catches up after an outage.
type flow struct {
	feeder *feed.Feeder
	stored atomic.Int64

	sending sync.Mutex
	// Until wary, a batch may be refused in part and sent again whole. So its records
	// carry their own ids, which also keeps them from being packed.
	wary time.Time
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

// expectRefusals prepares the flow for storage that may be full from now until some
// time has passed.
func (f *flow) expectRefusals(d time.Duration) {
	f.sending.Lock()
	defer f.sending.Unlock()
	f.wary = time.Now().Add(d)
}

// send returns once the records are stored.
func (f *flow) send(ctx context.Context, records []check.Record) error {
	f.sending.Lock()
	defer f.sending.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	wary := time.Now().Before(f.wary)
	batch := make([]feed.Record, len(records))
	for i, r := range records {
		if batch[i] = (feed.Record{Source: sources[r.Source], Data: encode(r)}); wary {
			batch[i].Header = nats.Header{jetstream.MsgIDHeader: {strconv.Itoa(r.ID)}}
		}
	}
	err := f.feeder.Publish(ctx, batch...)
	for wary && errors.Is(err, store.ErrFull) && ctx.Err() == nil {
		sleep(ctx, brief/2)
		err = f.feeder.Publish(ctx, batch...)
	}
	if err != nil {
		return fmt.Errorf("feeding: %w", err)
	}
	f.stored.Add(int64(len(batch)))
	return nil
}

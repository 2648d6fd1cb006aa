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
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/pkg/feed"
)

// flow feeds a join's records, and counts them.
type flow struct {
	feeder *feed.Feeder
	stored atomic.Int64

	sending sync.Mutex
	// Until wary, a batch may be refused in part and sent again whole. So its records
	// carry their own ids, which also keeps them from being packed.
	wary time.Time
}

// expectRefusals prepares the flow for storage that may be full from now until some
// time has passed.
func (f *flow) expectRefusals(d time.Duration) {
	f.sending.Lock()
	defer f.sending.Unlock()
	f.wary = time.Now().Add(d)
}

// send returns once the records are stored.
func (f *flow) send(ctx context.Context, records []check.Record, encode func(check.Record) []byte) error {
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
	for wary && errors.Is(err, natsx.ErrFull) && ctx.Err() == nil {
		sleep(ctx, brief/2)
		err = f.feeder.Publish(ctx, batch...)
	}
	if err != nil {
		return fmt.Errorf("feeding: %w", err)
	}
	f.stored.Add(int64(len(batch)))
	return nil
}

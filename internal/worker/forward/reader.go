package forward

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// reader reads the next batch while one is being sent, and waits when it has that much.
type reader struct {
	entries chan reading
	room    *semaphore.Weighted // bytes
	close   func()
}

type reading struct {
	entry *shardlog.Entry
	err   error
}

func (r reading) weight() int64 {
	if r.err != nil {
		return 0
	}
	return min(int64(len(r.entry.Data)), maxBatchBytes)
}

func startReader(ctx context.Context, outbox Outbox, from uint64) *reader {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	r := &reader{make(chan reading, maxBatch), semaphore.NewWeighted(maxBatchBytes), func() {
		cancel()
		running.Wait()
	}}
	running.Go(func() {
		for e, err := range outbox.Follow(ctx, from) {
			next := reading{e, err}
			if r.room.Acquire(ctx, next.weight()) != nil {
				return
			}
			select {
			case r.entries <- next:
			case <-ctx.Done():
				return
			}
		}
	})
	return r
}

// take must be called with whatever is received from entries.
func (r *reader) take(next reading) (*shardlog.Entry, error) {
	if r.room.Release(next.weight()); next.err != nil {
		return nil, next.err
	}
	return next.entry, nil
}

// poll returns the next message if it is ready, and else nil.
func (r *reader) poll() (*shardlog.Entry, error) {
	select {
	case next := <-r.entries:
		return r.take(next)
	default:
		return nil, nil
	}
}

package ingest

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jetjoin/jetjoin/internal/ingest/publish"
)

const (
	// A batch goes out when it has this many bytes, or is this old.
	batchBytes = 4 << 20
	linger     = 20 * time.Millisecond
	// packLinger is longer, so that the packs of a file go out full.
	packLinger = 250 * time.Millisecond
	// stopTime is how long the last batch may take once the context has ended.
	stopTime = 5 * time.Second
)

// Source returns the next record, which is valid until the next call, or io.EOF. It
// may block.
type Source func() (publish.Record, error)

// SendOptions say how to send.
type SendOptions struct {
	Rate   float64 // records a second; zero for as fast as possible
	Packed bool
}

// Send publishes until the source or ctx ends, and returns how many records are
// known to be stored.
func Send(ctx context.Context, publisher *publish.Publisher, next Source, options SendOptions) (sent int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	publishing, stopPublishing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPublishing()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTime, stopPublishing) })()

	wait := linger
	if options.Packed {
		wait = packLinger
	}
	batches, ended := newBatcher(publisher.Packer, wait), make(chan error, 1)
	defer batches.stop()
	// Nothing waits for this goroutine, because a read from a pipe cannot be interrupted.
	go func() { ended <- pump(ctx, next, options.Rate, batches) }()

	for more := true; more; {
		var batch publish.Batch
		select {
		case batch = <-batches.ready:
		case err = <-ended:
			batch, more = batches.rest(), false
		case <-ctx.Done():
			batch, more = batches.rest(), false
		}
		if err := publisher.Deliver(publishing, batch); err != nil {
			return sent, err
		}
		sent += batch.Records
	}
	if ctx.Err() != nil {
		return sent, nil
	}
	return sent, err
}

func pump(ctx context.Context, next Source, rate float64, batches *batcher) error {
	due := time.Now()
	for ctx.Err() == nil {
		if rate > 0 {
			// Time lost to a stall is not made up for with a burst.
			if ahead := time.Until(due); ahead > time.Millisecond {
				time.Sleep(ahead)
			} else if ahead < -time.Second {
				due = time.Now()
			}
			due = due.Add(time.Duration(float64(time.Second) / rate))
		}
		rec, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		batches.add(&rec)
	}
	return nil
}

// Files returns a Source of the merger's records. It reports and skips any record of more than
// limit bytes.
func Files(merger *Merger, limit int) Source {
	return func() (publish.Record, error) {
		for {
			rec, err := merger.Next()
			if err != nil {
				return publish.Record{}, err
			}
			if len(rec.Data) <= limit {
				return publish.Record{Source: rec.Source, Data: rec.Data, Found: merger.taken.found}, nil
			}
			merger.SkipTooLarge(limit)
		}
	}
}

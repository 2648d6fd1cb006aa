package once

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/record"
)

const (
	// batchesAhead is how many batches may be read ahead of the operator. At that limit, reading
	// waits.
	batchesAhead = 16
	// A batch is full at either of these.
	batchRecords, batchBytes = 1024, 128 << 10
)

// batch is records that own their bytes.
type batch struct {
	records []record.Record
	text    []byte
}

func (b *batch) full() bool { return len(b.records) == batchRecords || len(b.text) >= batchBytes }

func (b *batch) add(rec *record.Record, at record.Position) {
	b.records = append(b.records, *rec)
	own := &b.records[len(b.records)-1]
	own.Position, own.Header, own.Data = at, b.keep(rec.Header), b.keep(rec.Data)
	if !rec.Stored.IsZero() {
		own.Stored = shardlog.StoredAt(rec.Stored.UnixNano())
	}
}

func (b *batch) keep(text []byte) []byte {
	start := len(b.text)
	b.text = append(b.text, text...)
	return b.text[start:len(b.text):len(b.text)]
}

// readAhead yields the records of some files, which another goroutine reads until ctx
// ends. Each batch is valid until the next.
func readAhead(ctx context.Context, input *ingest.Merger) iter.Seq2[[]record.Record, error] {
	return func(yield func([]record.Record, error) bool) {
		filled, spare := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
		for range batchesAhead {
			spare <- new(batch)
		}
		var failure error
		go func() { // not waited for, because a read from a pipe cannot be interrupted
			defer close(filled)
			failure = fill(ctx, input, spare, filled)
		}()
		for {
			select {
			case b, more := <-filled:
				if !more && failure != nil {
					yield(nil, failure)
				}
				if !more || !yield(b.records, nil) {
					return
				}
				spare <- b
			case <-ctx.Done():
				yield(nil, ctx.Err())
				return
			}
		}
	}
}

func fill(ctx context.Context, input *ingest.Merger, spare <-chan *batch, filled chan<- *batch) error {
	for places := newPlaces(); ; {
		var b *batch
		select {
		case b = <-spare:
		case <-ctx.Done():
			return ctx.Err()
		}
		for b.records, b.text = b.records[:0], b.text[:0]; !b.full(); {
			rec, err := input.Next()
			if errors.Is(err, io.EOF) {
				filled <- b
				return nil
			} else if err != nil {
				return err
			}
			if at, fits := places.next(rec); fits {
				b.add(rec, at)
			} else {
				input.SkipTooLarge(maxItem)
			}
		}
		filled <- b
	}
}

package once

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ingest"
)

// bundlesAhead is how far the files are read ahead of the core. There, reading waits.
const bundlesAhead = 8

// memoryLog stands in for a shard's log. It keeps a bundle only until that is played.
type memoryLog struct {
	subject string
	entries chan *shardlog.Entry
	spare   chan *shardlog.Entry // whose memory can be used again
}

// bundles yields the log that a router would make of some files, which another
// goroutine reads until ctx ends. Each entry is valid until the next.
func bundles(ctx context.Context, join string, input *ingest.Merger) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		log := &memoryLog{shardlog.Router.Subject(join, 0), make(chan *shardlog.Entry, bundlesAhead), make(chan *shardlog.Entry, bundlesAhead)}
		for range bundlesAhead {
			log.spare <- new(shardlog.Entry)
		}
		var failure error
		go func() { // not waited for, because a read from a pipe cannot be interrupted
			defer close(log.entries)
			failure = log.fill(ctx, input)
		}()
		for {
			select {
			case entry, more := <-log.entries:
				if !more && failure != nil {
					yield(nil, failure)
				}
				if !more || !yield(entry, nil) {
					return
				}
				log.spare <- entry
			case <-ctx.Done():
				yield(nil, ctx.Err())
				return
			}
		}
	}
}

func (l *memoryLog) fill(ctx context.Context, input *ingest.Merger) error {
	w, err := shardlog.OpenBundleWriter(ctx, l, shardlog.Router, maxMessage, 0)
	for err == nil {
		rec, readErr := input.Next()
		if errors.Is(readErr, io.EOF) {
			return w.Send(ctx, shardlog.Label{End: true})
		} else if readErr != nil {
			return readErr
		}
		if item := (shardlog.Item{Record: *rec}); !w.Add(&item) {
			if err = w.Send(ctx, shardlog.Label{}); err == nil && !w.Add(&item) {
				input.SkipTooLarge(w.Room())
			}
		}
	}
	return err
}

// LastBundle makes one up: dead letters show their seq, which starts at 2 in every version.
func (*memoryLog) LastBundle(context.Context, shardlog.Kind) (shardlog.Label, uint64, error) {
	return shardlog.Label{}, 1, nil
}

func (l *memoryLog) AppendBundle(ctx context.Context, _ shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	select {
	case entry := <-l.spare:
		*entry = shardlog.Entry{Seq: previous + 1, Subject: l.subject, Data: append(entry.Data[:0], bundle...)}
		l.entries <- entry
		return previous + 1, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

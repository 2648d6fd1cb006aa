package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Trim deletes the messages that are before both a sequence and a time, and that every other
// join has read. It does so only in a stream that from.create made for this join.
func (s *Source) Trim(ctx context.Context, before uint64, cutoff time.Time) error {
	if !names.IsFromStream(s.store.Spec.Name, s.stream) {
		return nil
	}
	others, err := s.store.OtherReaders(ctx, s.stream)
	if err != nil {
		return err
	}
	for _, name := range others {
		next, err := s.neededBy(ctx, name)
		if err != nil {
			return fmt.Errorf("finding out how far join %s has read stream %s: %w", name, s.stream, err)
		}
		before = min(before, next)
	}
	if kept, err := s.store.Since(ctx, s.stream, cutoff); err == nil {
		before = min(before, kept.Seq)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	// Sequence 0 would mean everything.
	return s.store.Purge(ctx, s.stream, jetstream.WithPurgeSequence(max(before, 1)))
}

// neededBy returns the first sequence of the stream that another join may yet read.
func (s *Source) neededBy(ctx context.Context, join string) (uint64, error) {
	other, err := s.store.Other(ctx, join)
	if err != nil {
		return 0, err
	}
	told := make([]shardlog.Cursors, other.Spec.Shards)
	for n := range told {
		label, _, err := other.Shard(n).LastBundle(ctx, shardlog.Router)
		if err != nil {
			return 0, err
		}
		told[n] = label.Cursors
	}
	needed := Forever
	for i, origin := range other.Origins {
		if origin.Stream != s.stream {
			continue
		}
		input := spec.Input(other.Spec, i).Name
		needed = min(needed, shardlog.SentTo(told, input, origin.Start))
		// Its cursors may be from before the stream went back.
		read := shardlog.Furthest(told, input).ReadUpTo()
		if read.IsZero() {
			continue
		}
		if first, err := other.Source(i).After(ctx, read); err == nil {
			needed = min(needed, first.Seq)
		} else if !errors.Is(err, ErrNotFound) {
			return 0, err
		}
	}
	return needed, nil
}

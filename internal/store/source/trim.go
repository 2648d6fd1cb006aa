package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/logs"
)

// Trim deletes the messages that are before both a sequence and a time, and that every other
// join has read. It does so only in a stream that from.create made for this join.
func (s *Stream) Trim(ctx context.Context, before uint64, cutoff time.Time) error {
	if !names.IsFromStream(s.join.Spec.Name, s.stream.Name()) {
		return nil
	}
	others, err := s.join.OtherReaders(ctx, s.stream.Name())
	if err != nil {
		return err
	}
	for _, name := range others {
		next, err := s.neededBy(ctx, name)
		if err != nil {
			return fmt.Errorf("finding out how far join %s has read stream %s: %w", name, s.stream.Name(), err)
		}
		before = min(before, next)
	}
	if kept, err := s.stream.Since(ctx, cutoff); err == nil {
		before = min(before, kept.Seq)
	} else if !errors.Is(err, natsx.ErrNotFound) {
		return err
	}
	// Sequence 0 would mean everything.
	return s.stream.Purge(ctx, jetstream.WithPurgeSequence(max(before, 1)))
}

// neededBy returns the first sequence of the stream that another join may yet read.
func (s *Stream) neededBy(ctx context.Context, join string) (uint64, error) {
	other, err := s.join.Other(ctx, join)
	if err != nil {
		return 0, err
	}
	told := make([]shardlog.Cursors, other.Topology().Count())
	for n := range told {
		label, _, err := logs.New(other).Of(n).LastBundle(ctx, shardlog.Router)
		if err != nil {
			return 0, err
		}
		told[n] = label.Cursors
	}
	needed := natsx.Forever
	for _, origin := range other.StreamsRead() {
		if origin.Stream != s.stream.Name() {
			continue
		}
		needed = min(needed, shardlog.SentTo(told, origin.CursorName, origin.Start))
		// Its cursors may be from before the stream went back.
		read := shardlog.Furthest(told, origin.CursorName).ReadUpTo()
		if read.IsZero() {
			continue
		}
		if first, err := New(other, origin).After(ctx, read); err == nil {
			needed = min(needed, first.Seq)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return 0, err
		}
	}
	return needed, nil
}

package store

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
)

// This finds what a lower limit would delete.

// outputFilters match the messages of the output stream that a limit may delete.
func (s *Store) outputFilters() []string {
	return []string{names.Rows(s.Spec.Name), names.DeadLetters(s.Spec.Name)}
}

// oldestOutput returns the place and time of the oldest row or dead letter, or of the next.
func (s *Store) oldestOutput(ctx context.Context, out *jetstream.StreamInfo) (seq uint64, stored time.Time, _ error) {
	seq, stored = out.State.LastSeq+1, out.TimeStamp
	for _, filter := range s.outputFilters() {
		e, err := s.Next(ctx, out.Config.Name, filter, 1)
		if err == nil && e.Seq < seq {
			seq, stored = e.Seq, e.Stamp
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			return 0, stored, err
		}
	}
	return seq, stored, nil
}

// keptByBytes returns about where the output must start to fill four fifths of max_bytes.
func (s *Store) keptByBytes(ctx context.Context, out *jetstream.StreamInfo) (uint64, error) {
	oldest, _, err := s.oldestOutput(ctx, out)
	excess := max(1-0.8*float64(s.Spec.MaxBytes)/float64(out.State.Bytes), 0)
	return oldest + 1 + uint64(excess*float64(out.State.LastSeq+1-oldest)), err
}

// shrinksWithoutLoss reports whether the output can be fitted to max_bytes and keep every unread row.
func (s *Store) shrinksWithoutLoss(ctx context.Context, out *jetstream.StreamInfo) (bool, error) {
	kept, err := s.keptByBytes(ctx, out)
	if err != nil {
		return false, err
	}
	spared, err := s.spareUnread(ctx, kept)
	return spared == kept, err
}

// keptByAge returns the sequence of a stream's first message that is younger than age.
func (s *Store) keptByAge(ctx context.Context, info *jetstream.StreamInfo, age time.Duration) (uint64, error) {
	kept, err := s.Since(ctx, info.Config.Name, info.TimeStamp.Add(-age))
	if errors.Is(err, ErrNotFound) {
		return info.State.LastSeq + 1, nil
	}
	return kept.Seq, err
}

// shrinkOutput deletes the oldest rows and dead letters until max_bytes can be set.
// Left to the server, the mark of an idle shard would go with them.
func (s *Store) shrinkOutput(ctx context.Context) error {
	const rounds = 20
	for range rounds {
		out, err := s.Info(ctx, names.OutStream(s.Spec.Name))
		if err != nil || !overflows(out, s.Spec.MaxBytes) {
			return err
		}
		kept, err := s.keptByBytes(ctx, out)
		if err == nil {
			kept, err = s.spareUnread(ctx, kept)
		}
		if err == nil {
			err = s.purgeOutput(ctx, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// purgeOutput deletes the rows and dead letters before a sequence, and no mark.
func (s *Store) purgeOutput(ctx context.Context, kept uint64) error {
	for _, filter := range s.outputFilters() {
		if err := s.Purge(ctx, names.OutStream(s.Spec.Name), jetstream.WithPurgeSubject(filter), jetstream.WithPurgeSequence(kept)); err != nil {
			return err
		}
	}
	return nil
}

// DoomedOutput counts the messages of rows and dead letters that a change would delete
// at once. For max_bytes it takes them to be of one size.
func (s *Store) DoomedOutput(ctx context.Context, change Change) (n uint64, _ error) {
	out, err := s.Info(ctx, names.OutStream(s.Spec.Name))
	if err != nil {
		return 0, err
	}
	var kept uint64
	if change.Setting == SettingMaxAge {
		kept, err = s.firstKeptOutput(ctx, out, s.Spec.Output.MaxAge)
	} else {
		kept, err = s.keptByBytes(ctx, out)
	}
	if err != nil {
		return 0, err
	}
	for _, filter := range s.outputFilters() {
		all, err := s.countFrom(ctx, out.Config.Name, filter, 1)
		if err != nil {
			return 0, err
		}
		left, err := s.countFrom(ctx, out.Config.Name, filter, kept)
		if err != nil {
			return 0, err
		}
		n += all - min(left, all)
	}
	return n, nil
}

func (s *Store) countFrom(ctx context.Context, stream, filter string, seq uint64) (uint64, error) {
	reader, err := s.openReader(ctx, stream, query{Seq: seq, NextFor: filter})
	if err != nil {
		return 0, err
	}
	defer s.closeReader(ctx, stream, reader.CachedInfo().Name)
	return reader.CachedInfo().NumPending, nil
}

// DoomedInput counts the messages of the logs, and of the streams that from.create
// made, that are older than keep.
func (s *Store) DoomedInput(ctx context.Context) (n uint64, _ error) {
	for _, stream := range s.InputStreams() {
		info, err := s.Info(ctx, stream)
		if err != nil {
			return 0, err
		}
		kept, err := s.keptByAge(ctx, info, s.Spec.Keep)
		if err != nil {
			return 0, err
		}
		n += kept - min(boundsOf(info).First, kept)
	}
	return n, nil
}

// InputStreams names the shards' logs, in order, and then the streams that from.create made.
func (s *Store) InputStreams() (streams []string) {
	for _, config := range s.ownConfigs(s.Origins) {
		if names.IsInStream(s.Spec.Name, config.Name) || names.IsFromStream(s.Spec.Name, config.Name) {
			streams = append(streams, config.Name)
		}
	}
	return streams
}

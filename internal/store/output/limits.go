package output

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// filters match the messages of the output stream that a limit may delete.
func (s *Stream) filters() []string {
	return []string{names.Rows(s.join.Spec.Name), names.DeadLetters(s.join.Spec.Name)}
}

// Oldest returns the sequence and time of the oldest row or dead letter. If there is none, it
// returns those that the next message would get.
func (s *Stream) Oldest(ctx context.Context, out *jetstream.StreamInfo) (seq uint64, stored time.Time, _ error) {
	seq, stored = out.State.LastSeq+1, out.TimeStamp
	for _, filter := range s.filters() {
		e, err := s.stream.Next(ctx, filter, 1)
		if err == nil && e.Seq < seq {
			seq, stored = e.Seq, e.Stamp
		} else if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return 0, stored, err
		}
	}
	return seq, stored, nil
}

// keptByBytes estimates the first sequence to keep, so that the trimmed output stream fills four fifths of
// max_bytes.
func (s *Stream) keptByBytes(ctx context.Context, out *jetstream.StreamInfo) (uint64, error) {
	oldest, _, err := s.Oldest(ctx, out)
	excess := max(1-0.8*float64(s.join.Spec.MaxBytes)/float64(out.State.Bytes), 0)
	return oldest + 1 + uint64(excess*float64(out.State.LastSeq+1-oldest)), err
}

// ShrinksWithoutLoss reports whether the output can be fitted to max_bytes and keep every unread row.
func (s *Stream) ShrinksWithoutLoss(ctx context.Context, out *jetstream.StreamInfo) (bool, error) {
	kept, err := s.keptByBytes(ctx, out)
	if err != nil {
		return false, err
	}
	spared, err := s.spareUnread(ctx, out, kept)
	return spared == kept, err
}

// KeptByAge returns the sequence of a stream's first message that is younger than age.
func KeptByAge(ctx context.Context, nats *natsx.Client, info *jetstream.StreamInfo, age time.Duration) (uint64, error) {
	kept, err := nats.Stream(info.Config.Name).Since(ctx, info.TimeStamp.Add(-age))
	if errors.Is(err, natsx.ErrNotFound) {
		return info.State.LastSeq + 1, nil
	}
	return kept.Seq, err
}

// Shrink deletes the oldest rows and dead letters until the join file's max_bytes can be set. If the
// server were left to make the room, it would also delete the mark of an idle shard.
func (s *Stream) Shrink(ctx context.Context) error {
	const rounds = 20
	for range rounds {
		out, err := s.stream.Info(ctx)
		if err != nil || !Overflows(out, s.join.Spec.MaxBytes) {
			return err
		}
		kept, err := s.keptByBytes(ctx, out)
		if err == nil {
			kept, err = s.spareUnread(ctx, out, kept)
		}
		if err == nil {
			err = s.purge(ctx, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// purge deletes the rows and dead letters before a sequence, and no mark.
func (s *Stream) purge(ctx context.Context, kept uint64) error {
	for _, filter := range s.filters() {
		if err := s.stream.Purge(ctx, jetstream.WithPurgeSubject(filter), jetstream.WithPurgeSequence(kept)); err != nil {
			return err
		}
	}
	return nil
}

// Overflows reports whether lowering a stream's max_bytes to limit could make the server delete the stream's
// oldest messages. It allows a tenth of the limit for messages that arrive while the limit is being set.
func Overflows(info *jetstream.StreamInfo, limit int64) bool {
	lower := limit > 0 && (info.Config.MaxBytes <= 0 || limit < info.Config.MaxBytes)
	return lower && info.State.Bytes > uint64(limit-limit/10)
}

// CountOverLimit counts the messages of rows and dead letters that a limit in the join file would delete at
// once. The limit is output.max_age if byAge is set, and otherwise max_bytes. For max_bytes the count is an
// estimate, which assumes that all messages have the same size.
func (s *Stream) CountOverLimit(ctx context.Context, byAge bool) (n uint64, _ error) {
	out, err := s.stream.Info(ctx)
	if err != nil {
		return 0, err
	}
	var kept uint64
	if byAge {
		kept, err = s.firstKept(ctx, out, s.join.Spec.Output.MaxAge)
	} else {
		kept, err = s.keptByBytes(ctx, out)
	}
	if err != nil {
		return 0, err
	}
	for _, filter := range s.filters() {
		all, err := s.stream.Count(ctx, filter, 1)
		if err != nil {
			return 0, err
		}
		left, err := s.stream.Count(ctx, filter, kept)
		if err != nil {
			return 0, err
		}
		n += all - min(left, all)
	}
	return n, nil
}

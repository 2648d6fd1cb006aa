package output

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// firstKept returns the sequence of the output stream before which every row and
// dead letter is older than an age, and none is still to be forwarded or read.
func (s *Stream) firstKept(ctx context.Context, out *jetstream.StreamInfo, age time.Duration) (uint64, error) {
	kept, err := KeptByAge(ctx, s.join.NATS, out, age)
	if err != nil {
		return 0, err
	}
	return s.spareUnread(ctx, out, kept)
}

// spareUnread returns kept, the sequence up to which the caller wants to trim, or a lower sequence if a
// durable consumer, the forwarder or another join still needs an earlier row or dead letter.
func (s *Stream) spareUnread(ctx context.Context, out *jetstream.StreamInfo, kept uint64) (uint64, error) {
	_, kept, err := s.consumersBehind(ctx, out, kept)
	if err != nil {
		return 0, err
	}
	unsent, err := s.firstUnsent(ctx)
	if err != nil {
		return 0, err
	}
	unread, err := s.join.Bucket.FirstUnread(ctx)
	if err != nil || min(unsent, unread) >= kept {
		return kept, err
	}
	// A reader that has had every row may still have an old position. So keep only from the first row at or
	// after that position.
	row, err := s.nextSeq(ctx, names.Rows(s.join.Spec.Name), min(unsent, unread))
	return min(kept, row), err
}

// firstUnsent returns the first sequence that the forwarder may not have settled, or
// Forever if the join forwards nothing.
func (s *Stream) firstUnsent(ctx context.Context) (uint64, error) {
	if forwards, err := s.forwards(ctx); !forwards || err != nil {
		return natsx.Forever, err
	}
	progress, revision, err := s.Outbox().Progress(ctx)
	switch {
	case err == nil:
		return progress.Next, nil
	case revision > 0 || errors.Is(err, natsx.ErrNotFound): // it cannot be read, or forwarding is yet to begin
		return 1, nil
	}
	return 0, err
}

// forwards reports whether the join has an output.subject. During a rollout, that may be
// in this file, in the stored settings, or only in the file of the worker that forwards.
func (s *Stream) forwards(ctx context.Context) (bool, error) {
	if s.join.Spec.Output.Subject != "" {
		return true, nil
	}
	if stored, err := s.join.Bucket.Settings(ctx); err != nil || stored.Spec.Output.Subject != "" {
		return true, err
	}
	lease, err := s.join.Bucket.Key(ctx, names.LeaseKey(names.ForwarderJob))
	if err == nil && len(lease.Data) > 0 {
		_, err = s.join.Bucket.Key(ctx, names.MemberKey(string(lease.Data)))
	}
	if errors.Is(err, natsx.ErrNotFound) {
		return false, nil
	}
	return len(lease.Data) > 0, err
}

// IsRead reports whether another join reads the rows. The answer may be a second old.
func (s *Stream) IsRead(ctx context.Context) bool { return s.join.Bucket.IsRead(ctx) }

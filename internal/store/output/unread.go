package output

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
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
	unread, err := s.join.Bucket.FirstUnread(ctx)
	if err != nil {
		return 0, err
	}
	for _, route := range forwarding.Routes {
		needed, err := s.firstUnsent(ctx, route)
		if err != nil {
			return 0, err
		}
		if route == forwarding.Rows {
			needed = min(needed, unread)
		}
		if needed >= kept {
			continue
		}
		// A reader that has had every message may still have an old position. So keep only from the first
		// message at or after that position.
		if needed, err = s.nextSeq(ctx, route.Filter(s.join.Spec.Name), needed); err != nil {
			return 0, err
		}
		kept = min(kept, needed)
	}
	return kept, nil
}

// firstUnsent returns the first sequence that a route's forwarder may not have settled, or
// Forever if the join does not have the route.
func (s *Stream) firstUnsent(ctx context.Context, route forwarding.Route) (uint64, error) {
	if forwards, err := s.forwards(ctx, route); !forwards || err != nil {
		return natsx.Forever, err
	}
	progress, revision, err := s.OutboxOf(route).Progress(ctx)
	switch {
	case err == nil:
		return progress.Next, nil
	case revision > 0 || errors.Is(err, natsx.ErrNotFound): // it cannot be read, or forwarding is yet to begin
		return 1, nil
	}
	return 0, err
}

// forwards reports whether the join has a route. During a rollout, its setting may be
// in this file, in the stored settings, or only in the file of the worker that forwards.
func (s *Stream) forwards(ctx context.Context, route forwarding.Route) (bool, error) {
	if route.Subject(s.join.Spec) != "" {
		return true, nil
	}
	if stored, err := s.join.Bucket.Settings(ctx); err != nil || route.Subject(stored.Spec) != "" {
		return true, err
	}
	lease, err := s.join.Bucket.Key(ctx, names.LeaseKey(route.Job()))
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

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
	// A reader that has had every message may still have an old position. So keep only from the first
	// message at or after that position.
	if unread < kept {
		if unread, err = s.nextSeq(ctx, names.Rows(s.join.Spec.Name), unread); err != nil {
			return 0, err
		}
		kept = min(kept, unread)
	}
	for _, route := range forwarding.Routes {
		if kept, err = s.spareUnsent(ctx, route, kept); err != nil {
			return 0, err
		}
	}
	return kept, nil
}

// spareUnsent is spareUnread for the forwarders of one route.
func (s *Stream) spareUnsent(ctx context.Context, route forwarding.Route, kept uint64) (uint64, error) {
	lanes := route.Lanes(s.join.Topology())
	if forwards, err := s.forwards(ctx, lanes[0]); !forwards || err != nil {
		return kept, err
	}
	for _, lane := range lanes {
		outbox, next := s.Outbox(lane), uint64(1) // if its progress cannot be read, or forwarding is yet to begin
		switch progress, revision, err := outbox.Progress(ctx); {
		case err == nil:
			next = progress.Next
		case revision == 0 && !errors.Is(err, natsx.ErrNotFound) && !errors.Is(err, forwarding.ErrUnreadable):
			return 0, err
		}
		if next >= kept {
			continue
		}
		if unsent, err := outbox.NextRow(ctx, next); err == nil {
			kept = min(kept, unsent.Seq)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return 0, err
		}
	}
	// The lanes have looked only at the shards that this process knows of.
	return kept, s.join.CheckTopology(ctx)
}

// forwards reports whether the join has a route, given the route's first lane. During a rollout, its setting may be
// in this file, in the stored settings, or only in the file of the worker that forwards.
func (s *Stream) forwards(ctx context.Context, first forwarding.Lane) (bool, error) {
	if first.Subject(s.join.Spec) != "" {
		return true, nil
	}
	if stored, err := s.join.Bucket.Settings(ctx); err != nil || first.Subject(stored.Spec) != "" {
		return true, err
	}
	lease, err := s.join.Bucket.Key(ctx, names.LeaseKey(first.Job()))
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

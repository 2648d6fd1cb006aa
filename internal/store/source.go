package store

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// Source is the user's stream that one source of a join with from is read from.
type Source struct {
	store   *Store
	stream  string
	subject string
}

// Source returns one of the join's sources, by its place.
func (s *Store) Source(i int) *Source {
	return &Source{s, s.Origins[i].Stream, s.Spec.Sources[i].From.Subject}
}

// Extent is what a user's stream holds at one moment, of any subject.
type Extent struct {
	Bounds
	// Deleted are the holes from First on, unless there are too many to list.
	Deleted []uint64
}

// Extent fails if the stream has become one that reading would change.
func (s *Source) Extent(ctx context.Context) (Extent, error) {
	const mostDeleted = 100_000 // past which listing them is too dear
	info, err := s.store.Info(ctx, s.stream)
	if err == nil && info.State.NumDeleted > 0 && info.State.NumDeleted <= mostDeleted {
		info, err = s.store.Info(ctx, s.stream, jetstream.WithDeletedDetails(true))
	}
	if err != nil {
		return Extent{}, err
	}
	return Extent{boundsOf(info), info.State.Deleted}, checkReadable(info)
}

// Next returns the source's first message at or after a sequence, or ErrNotFound.
func (s *Source) Next(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return s.store.Next(ctx, s.stream, s.subject, seq)
}

// Follow yields the source's messages from a sequence on, until ctx ends.
func (s *Source) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.store.Scan(ctx, Span{s.stream, s.subject, from, Forever})
}

// Trim deletes the messages that are before both a sequence and a time. It does so
// only in a stream that from.create made for this join, and that no other reads.
func (s *Source) Trim(ctx context.Context, before uint64, cutoff time.Time) error {
	if !names.IsFromStream(s.store.Spec.Name, s.stream) {
		return nil
	}
	if other, err := s.store.OtherReader(ctx, s.stream); other != "" || err != nil {
		return err // how far the other join has read is not this one's to know
	}
	if kept, err := s.store.Since(ctx, s.stream, cutoff); err == nil {
		before = min(before, kept.Seq)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	// Sequence 0 would mean everything.
	return s.store.Purge(ctx, s.stream, jetstream.WithPurgeSequence(max(before, 1)))
}

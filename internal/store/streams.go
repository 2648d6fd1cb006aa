package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func (s *Store) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.JS.Stream(ctx, name)
}

// Info returns the config and state of a stream, and the server's time.
func (s *Store) Info(ctx context.Context, name string, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	var info *jetstream.StreamInfo
	stream, err := s.stream(ctx, name)
	if err == nil {
		if info = stream.CachedInfo(); len(opts) > 0 {
			info, err = stream.Info(ctx, opts...)
		}
	}
	// Around an election or a restart, a replica that is behind may answer, and
	// even name a leader. Only a leader that has caught up says since when it leads.
	if err == nil && info.Cluster != nil && info.Config.Replicas > 1 && info.Cluster.LeaderSince == nil {
		err = fmt.Errorf("it has no leader: %w", nats.ErrTimeout)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, s.Explain(err))
	}
	clock, state := s.clockOf(name), &info.State
	info.TimeStamp, state.FirstTime, state.LastTime = clock.At(info.TimeStamp), clock.At(state.FirstTime), clock.At(state.LastTime)
	return info, nil
}

// StreamNames lists the account's streams.
func (s *Store) StreamNames(ctx context.Context, opts ...jetstream.StreamListOpt) (names []string, err error) {
	lister := s.JS.StreamNames(ctx, opts...)
	for name := range lister.Name() {
		names = append(names, name)
	}
	if err := lister.Err(); err != nil {
		return nil, fmt.Errorf("listing streams: %w", s.Explain(err))
	}
	return names, nil
}

// Purge deletes messages from a stream.
func (s *Store) Purge(ctx context.Context, name string, opts ...jetstream.StreamPurgeOpt) error {
	stream, err := s.stream(ctx, name)
	if err == nil {
		err = stream.Purge(ctx, opts...)
	}
	if err != nil {
		return fmt.Errorf("purging from stream %s: %w", name, s.Explain(err))
	}
	return nil
}

// deleteTimeout is longer than a request's, because a stream may have many files.
const deleteTimeout = 5 * time.Second

// DeleteStream deletes a stream, if it is there.
func (s *Store) DeleteStream(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	if err := s.JS.DeleteStream(ctx, name); err != nil && !errors.Is(err, ErrNoStream) {
		return fmt.Errorf("deleting stream %s: %w", name, s.Explain(err))
	}
	return nil
}

package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/replay"
)

// upload is a snapshot that is being stored while the shard goes on.
type upload struct {
	capture *replay.Capture
	began   time.Time
	cancel  context.CancelFunc
	done    chan error
	// trimBefore is how far the log is to be trimmed once the snapshot is committed.
	trimBefore uint64
}

// begin stores a detached capture in the background.
func (s *snapshotter) begin(ctx context.Context, c *replay.Capture, began time.Time) {
	attempt, cancel := context.WithCancel(ctx)
	u := &upload{capture: c, began: began, cancel: cancel, done: make(chan error, 1)}
	s.upload = u
	go func() { u.done <- s.shard.store(ctx, attempt, c) }()
}

// uploaded receives the result of the upload, which the caller must pass to end. It is nil if there is no upload.
func (s *snapshotter) uploaded() <-chan error {
	if s.upload == nil {
		return nil
	}
	return s.upload.done
}

func (s *snapshotter) end(result error) (storedSnapshot, error) {
	u := s.upload
	u.cancel()
	s.upload = nil
	return release(u.capture, result)
}

// abandon stops the upload, if there is one. Pruning deletes whatever that leaves.
func (s *snapshotter) abandon() {
	if u := s.upload; u != nil {
		u.cancel()
		<-u.done
		_, _ = s.end(context.Canceled)
		s.abandoned = true
	}
}

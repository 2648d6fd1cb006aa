package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cenkalti/backoff/v5"

	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// turnTime is the longest that one join's start delays the next one's.
	turnTime = time.Second
	// The pause before a join that has failed is tried again doubles between these.
	firstPause, longestPause = time.Second, time.Minute
)

// Set is the workers of one process, each of another join. It does for each what
// systemd or Kubernetes would if it were a process: one that fails is started again,
// and the others go on.
type Set struct {
	workers []*Worker

	mu       sync.Mutex
	failures map[*Worker]failure
}

// failure stands until the worker has opened another store than the one it had then.
type failure struct {
	err   error
	store *store.Store
}

// NewSet returns a set that has done nothing yet. A join comes after those that it reads.
func NewSet(workers ...*Worker) *Set {
	return &Set{workers: workers, failures: map[*Worker]failure{}}
}

// Run works until ctx ends, then hands everything over and returns nil. If there comes
// a time when every worker has failed, it returns their errors.
func (s *Set) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range s.workers {
		group.Go(func() error { return s.keep(ctx, w) })
		s.awaitStart(ctx, w)
	}
	return group.Wait()
}

// Failure returns why a worker is not running, or nil if it is running or first starting.
func (s *Set) Failure(w *Worker) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.failures[w]; f.store == w.Store() {
		return f.err
	}
	return nil
}

// awaitStart has joins created in turn, so that each finds those that it reads, and two
// do not fail together for want of what either could have had.
func (s *Set) awaitStart(ctx context.Context, w *Worker) {
	for began := time.Now(); ctx.Err() == nil && w.Store() == nil && s.Failure(w) == nil && time.Since(began) < turnTime; {
		time.Sleep(5 * time.Millisecond)
	}
}

// keep returns an error only if no worker is left.
func (s *Set) keep(ctx context.Context, w *Worker) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: longestPause}
	for ctx.Err() == nil {
		err := w.Run(ctx)
		if err == nil {
			break
		}
		s.mu.Lock()
		s.failures[w] = failure{err, w.Store()}
		s.mu.Unlock()
		if all := s.allFailed(); all != nil {
			return all
		}
		pause := pauses.NextBackOff()
		w.logger.Error("cannot run this join; the others go on", "error", err, "next_try", pause.String())
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return nil
}

// allFailed returns every worker's failure, or nil if one has none.
func (s *Set) allFailed() (all error) {
	for _, w := range s.workers {
		err := s.Failure(w)
		if err == nil || len(s.workers) == 1 {
			return err
		}
		all = errors.Join(all, fmt.Errorf("join %s: %w", w.config.Spec.Name, err))
	}
	return all
}

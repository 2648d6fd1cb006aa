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

// Set runs several workers in one process, each for a different join. It supervises them as systemd or
// Kubernetes would supervise processes: a worker that fails is started again, and the others go on.
type Set struct {
	workers []*Worker

	mu       sync.Mutex
	failures map[*Worker]failure
}

// failure is a worker's last error, with the store that the worker had at the time. The failure is over once
// the worker has a different store, which means that it has started again successfully.
type failure struct {
	err   error
	store *store.Store
}

// NewSet returns a set whose workers have not started. List each join's worker after the workers of the joins
// that it reads.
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

// awaitStart waits until worker w has opened its store or failed, for at most turnTime. So joins are created
// one at a time: each finds the joins that it reads, and two do not both fail by competing for resources that
// would suffice for one.
func (s *Set) awaitStart(ctx context.Context, w *Worker) {
	for began := time.Now(); ctx.Err() == nil && w.Store() == nil && s.Failure(w) == nil && time.Since(began) < turnTime; {
		time.Sleep(5 * time.Millisecond)
	}
}

// keep runs worker w until ctx ends, and restarts it after each failure. It returns an error only when all the
// set's workers have failed.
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

// allFailed returns the errors of all workers, or nil if any worker has not failed.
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

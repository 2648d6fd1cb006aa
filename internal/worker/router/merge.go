package router

import (
	"context"
	"time"
)

// round routes until the deadline, or until the sources are drained as far as
// one probe of each shows.
func (r *router) round(ctx context.Context, deadline time.Time) (drained bool, err error) {
	if err := r.limitTime(ctx); err != nil {
		return false, err
	}
	for probed := false; ; {
		next, blocker, err := r.earliest(ctx)
		switch {
		case err != nil:
			return false, err
		case next != nil:
			if err := r.copy(ctx, next); err != nil {
				return false, err
			}
			if time.Until(deadline) < 0 {
				return false, nil
			}
		case probed && !blocker.behind():
			return true, nil
		default:
			came, err := blocker.await(ctx)
			if !came {
				probed, err = r.probe(ctx)
			}
			if err != nil {
				return false, err
			}
		}
	}
}

// earliest returns the sourceReader whose head is the next message of all. If another
// source may yet turn out to have an earlier one, it returns that as the blocker.
func (r *router) earliest(ctx context.Context) (next, blocker *sourceReader, err error) {
	for _, s := range r.readers {
		if err := s.fill(ctx); err != nil {
			return nil, nil, err
		}
		if next == nil || s.overtakes(next) {
			next = s
		}
	}
	if next.head == nil {
		return nil, next, nil
	}
	return next, nil, nil
}

// overtakes reports whether a reader has its turn before one that comes earlier in the join file.
func (s *sourceReader) overtakes(other *sourceReader) bool {
	switch {
	case s.loading() != other.loading():
		return s.loading()
	case !s.clear.Equal(other.clear):
		return s.clear.Before(other.clear)
	case s.readsAhead() != other.readsAhead():
		return s.readsAhead()
	}
	// Rows often share a time. Waiting for all of them keeps their order the same on every run.
	return other.head == nil && other.upstream == nil
}

// probe probes each source without a head, and reports whether any was drained.
func (r *router) probe(ctx context.Context) (drained bool, err error) {
	for _, s := range r.readers {
		if s.head == nil {
			if err := s.probe(ctx); err != nil {
				return false, err
			}
			drained = drained || s.head == nil
		}
	}
	return drained, nil
}

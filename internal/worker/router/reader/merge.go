package reader

import (
	"context"
	"slices"
	"time"
)

// mirrorPause is the time between probes of a mirror that a record waits for.
const mirrorPause = 100 * time.Millisecond

// Merge routes the messages of all inputs in time order. It repeatedly calls route with the reader whose head
// (its next message) is the earliest, and route must call Take on that reader. Merge returns at the deadline,
// or with drained set once the server has said that there is nothing more to route for now.
func (set *Set) Merge(ctx context.Context, deadline time.Time, route func(context.Context, Reader) error) (drained bool, err error) {
	for probed := false; ; {
		next, err := set.earliest(ctx)
		switch {
		case err != nil:
			return false, err
		case next.Head != nil && set.heldBack(next.completeTo) != nil:
			if err := set.lookUpStreams(ctx, next); err != nil || set.heldBack(next.completeTo) != nil {
				return true, err
			}
		case next.Head != nil:
			if err := route(ctx, next); err != nil {
				return false, err
			}
			if time.Until(deadline) < 0 {
				return false, nil
			}
		case probed && !next.behind():
			return true, set.lookUpStreams(ctx, next)
		default:
			came, err := next.await(ctx)
			if !came {
				probed, err = set.probe(ctx)
			}
			if err != nil {
				return false, err
			}
		}
	}
}

// earliest returns the reader whose turn it is. If that reader has no head, its input may yet
// turn out to have the earliest message, and the others must wait.
func (set *Set) earliest(ctx context.Context) (next Reader, _ error) {
	for i, r := range set.All {
		if r.Head == nil {
			if err := r.fill(ctx); err != nil {
				return Reader{}, err
			}
		}
		if i == 0 || r.overtakes(next) {
			next = r
		}
	}
	return next, nil
}

// overtakes reports whether r has its turn before a reader that comes earlier in the join file.
func (r Reader) overtakes(other Reader) bool {
	switch {
	case r.loading() != other.loading():
		return r.loading()
	case r.loading() && r.Input == other.Input && r.Origin.Stream != other.Origin.Stream:
		return loadsBefore(r.Head, other.Head)
	case !r.completeTo.Equal(other.completeTo):
		return r.completeTo.Before(other.completeTo)
	case r.readsAhead() != other.readsAhead():
		return r.readsAhead()
	}
	// Waiting for all the rows that share a time keeps their order the same on every run.
	return other.Head == nil && !other.repeatsTimes()
}

// probe asks the server for the next message of each reader that has no head, and reports whether any of those
// readers still has none.
func (set *Set) probe(ctx context.Context) (drained bool, err error) {
	for _, r := range set.All {
		if r.Head == nil {
			if err := r.probe(ctx); err != nil {
				return false, err
			}
			drained = drained || r.Head == nil
		}
	}
	return drained, nil
}

// Pause returns how long to wait before the next Merge. That is usual, unless a fetched message is waiting for
// proof that another input has nothing earlier. The pause is then the time until that input should be probed
// again. A mirror or an upstream join may need many probes.
func (set *Set) Pause(usual time.Duration) time.Duration {
	if !slices.ContainsFunc(set.All, func(r Reader) bool { return r.Head != nil }) {
		return usual
	}
	if l := set.heldBack(set.slowest().completeTo); l != nil {
		return min(usual, time.Until(l.next))
	}
	if rows, isRows := set.slowest().Kind.(*Rows); isRows && rows.Head == nil {
		return min(usual, time.Until(rows.nextProbe))
	}
	if slices.ContainsFunc(set.All, func(r Reader) bool { return r.Head == nil && r.extent.Mirror != nil }) {
		return mirrorPause
	}
	return 0
}

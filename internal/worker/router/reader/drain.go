package reader

import (
	"context"
	"slices"
	"time"
)

// Drain is [Set.Merge] for a reading that has an end. It routes, in the same order, the messages that were
// stored up to a time that has passed. It never waits for an input to get more, or to prove that it has no more.
func (set *Set) Drain(ctx context.Context, until time.Time, route func(context.Context, Reader) error) error {
	for _, b := range set.Buckets {
		b.draining = true
	}
	for open := (&Set{All: slices.Clone(set.All)}); len(open.All) > 0; {
		next, err := open.earliest(ctx)
		if err != nil {
			return err
		}
		var ended bool
		if next.Head == nil {
			ended, err = next.fetch(ctx)
		} else if ended = !next.readsAhead() && next.Head.Stamp.After(until); !ended {
			err = route(ctx, next)
		}
		if err != nil {
			return err
		}
		if ended {
			next.completeTo = until
			open.All = slices.DeleteFunc(open.All, func(r Reader) bool { return r.State == next.State })
		}
	}
	return ctx.Err()
}

// fetch tries to get a head, and reports whether the input has none left.
func (r Reader) fetch(ctx context.Context) (ended bool, _ error) {
	if came, err := r.await(ctx); came || err != nil {
		return false, err
	}
	err := r.probe(ctx)
	return r.Head == nil && !r.behind(), err
}

package reader

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// mirrorPause is the time between probes of a mirror that a record waits for.
const mirrorPause = 100 * time.Millisecond

// mostProbes is how often one Merge asks about inputs that seem to be drained, once it has records to send. Two
// records that arrive together on two streams take two probes. Further probes would only chase new arrivals.
const mostProbes = 2

// Merge routes the messages of all inputs in time order. It repeatedly calls route with the reader whose head
// (its next message) is the earliest, and route must call Take on that reader. Merge returns at the deadline,
// or with drained set once it has caught up with the inputs.
func (set *Set) Merge(ctx context.Context, deadline time.Time, route func(context.Context, Reader) error) (drained bool, err error) {
	var routed, foundEnd bool
	for probes := 0; ; {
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
			if routed = true; time.Until(deadline) < 0 {
				return false, nil
			}
		case !next.behind() && (foundEnd || routed && set.canLeaveUnprobed(next, probes)):
			return true, set.lookUpStreams(ctx, next)
		default:
			came, err := next.await(ctx)
			if !came {
				foundEnd, err = set.probe(ctx)
				probes++
			}
			if err != nil {
				return false, err
			}
		}
	}
}

// canLeaveUnprobed reports whether the records that have been routed are to be sent without first probing the
// reader whose turn it is. If no other message waits for a source, a probe would only bring a later time.
func (set *Set) canLeaveUnprobed(turn Reader, probes int) bool {
	_, isSource := turn.Kind.(*Stream)
	return isSource && (probes >= mostProbes || !set.hasHead())
}

func (set *Set) hasHead() bool {
	return slices.ContainsFunc(set.All, func(r Reader) bool { return r.Head != nil })
}

// HasFetched reports whether a message has been fetched for a reader that has no head.
func (set *Set) HasFetched() bool {
	return slices.ContainsFunc(set.All, func(r Reader) bool { return r.Head == nil && r.incoming.ready() })
}

// NeedsProbes reports whether some input may get messages that only a probe would find.
func (set *Set) NeedsProbes() bool {
	return len(set.Chains) > 0 || slices.ContainsFunc(set.lookups, (*streamLookup).isNeeded)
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
// readers is at its input's end.
func (set *Set) probe(ctx context.Context) (foundEnd bool, err error) {
	headless := slices.DeleteFunc(slices.Clone(set.All), func(r Reader) bool { return r.Head != nil })
	err = Together(headless, func(r Reader) error { return r.probe(ctx) })
	return slices.ContainsFunc(headless, func(r Reader) bool { return r.Head == nil && !r.behind() }), err
}

// Together calls request for each item, up to [Parallel] at once, and returns an error of one that fails. It
// starts no goroutine for a single item.
func Together[T any](items []T, request func(T) error) error {
	if len(items) == 0 {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(Parallel - 1)
	for _, item := range items[1:] {
		group.Go(func() error { return request(item) })
	}
	return cmp.Or(request(items[0]), group.Wait())
}

// Pause returns how long to wait before the next Merge. That is usual, unless a fetched message is waiting for
// proof that another input has nothing earlier. The pause is then the time until that input should be probed
// again. A mirror or an upstream join may need many probes.
func (set *Set) Pause(usual time.Duration) time.Duration {
	if !set.hasHead() {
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

package forward

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// A restored view need not give a row for every key that it had changed since the backup. Say that a key was
// made after the backup and deleted before the restore, in a bucket that keeps only the delete. The restored
// view never has that key, and the target would keep its row for ever. So the forwarder asks the view for each
// key whose row in the target is unconfirmed: from before the restore, and not yet equalled or replaced since.

// Each round of asking covers this many keys. An answer from a view that is still catching up confirms nothing,
// so the key is asked for again in a later round.
const askPeriod, mostAsked = time.Second, 2000

// mayHaveUnconfirmed reports whether the target may have rows that a restored view has yet to confirm.
func (a *attempt) mayHaveUnconfirmed() bool {
	return a.progress.Remake != nil && a.forwardsView() && (a.revisions == nil || len(a.revisions.unconfirmed) > 0)
}

// askForUnconfirmed does a round of asking, if one is due.
func (a *attempt) askForUnconfirmed(ctx context.Context) error {
	if !a.mayHaveUnconfirmed() || time.Since(a.asked) < askPeriod {
		return nil
	}
	first := a.revisions == nil
	if err := a.needRevisions(ctx); err != nil {
		return targetError{err}
	}
	if a.asked = time.Now(); first { // most keys need no asking, if the view is given a moment
		return nil
	}
	byShard, count, topology := map[int][]string{}, 0, spec.TopologyOf(a.Spec)
	for _, key := range a.revisions.unconfirmed { // in random order, so that every key has its turn
		shard := topology.ShardOf(names.ParseKey(key)...)
		if byShard[shard], count = append(byShard[shard], key), count+1; count == mostAsked {
			break
		}
	}
	for shard, keys := range byShard {
		if err := a.Ask(ctx, shard, keys); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrGrowing) {
			a.Logger.Warn("cannot ask a shard for rows that the target may have from before a restore, and will try again", "shard", shard, "error", err)
		}
	}
	return nil
}

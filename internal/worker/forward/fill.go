package forward

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

// A view gives a row only when the row changes. So a bucket that becomes a view's target would lack each key whose
// last row has gone to an earlier subject, or has left the output stream. So would a target that is deleted and made
// again. The forwarder asks for all the rows itself, since only it knows from when the rows go to the new place.

func (c *Config) keepsViewInBucket() bool { return c.forwardsView() && c.Template.Bucket() != "" }

// isReplaced reports whether one of the streams that a view's target now has is new, and holds subjects that
// rows have gone to before.
func (a *attempt) isReplaced(now []target.Stream) bool {
	known := a.progress.Targets
	if a.streams != nil {
		known = placesOf(a.streams)
	}
	return a.forwardsView() && slices.ContainsFunc(now, func(s target.Stream) bool {
		return slices.ContainsFunc(known, func(t forwarding.Target) bool { return t.Filter == s.Filter }) &&
			!slices.ContainsFunc(known, func(t forwarding.Target) bool { return t.Same(s.Target) && t.Created.Equal(s.Created) })
	})
}

// askForAll asks each of the lane's shards for all its rows, if the target is unfilled. After a failure it goes on in a later call.
func (a *attempt) askForAll(ctx context.Context) {
	if !a.progress.Unfilled || time.Since(a.asked) < askPeriod {
		return
	}
	shards := a.progress.ownShards()
	for a.asked = time.Now(); a.filled < len(shards); a.filled++ {
		if err := a.Ask(ctx, shards[a.filled], []string{""}); err != nil {
			if ctx.Err() == nil && !errors.Is(err, store.ErrGrowing) {
				a.Logger.Warn("cannot ask a shard for the rows that the new target lacks, and will try again", "shard", shards[a.filled], "error", err)
			}
			return
		}
	}
	a.progress.Unfilled, a.progress.changed = false, true
}

package forward

import (
	"context"
	"errors"
	"time"
)

// A view gives a row only when the row changes. So a bucket that becomes a view's target would lack each key whose
// last row has gone to an earlier subject, or has left the output stream. The forwarder asks for all the rows
// itself, since only it knows from when the rows go to the new subject.

func (c *Config) keepsViewInBucket() bool { return c.forwardsView() && c.Template.Bucket() != "" }

// askForAll asks each shard for all its rows, if the target is unfilled. After a failure it goes on in a later call.
func (a *attempt) askForAll(ctx context.Context) {
	if !a.progress.Unfilled || time.Since(a.asked) < askPeriod {
		return
	}
	for a.asked = time.Now(); a.filled < a.Spec.Shards; a.filled++ {
		if err := a.Ask(ctx, a.filled, []string{""}); err != nil {
			if ctx.Err() == nil && !errors.Is(err, errGrowing) {
				a.Logger.Warn("cannot ask a shard for the rows that the new bucket lacks, and will try again", "shard", a.filled, "error", err)
			}
			return
		}
	}
	a.progress.Unfilled, a.progress.changed = false, true
}

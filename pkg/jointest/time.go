package jointest

import (
	"context"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Now returns the join's time: the true time, and all that Advance has added.
func (f *Fleet) Now() time.Time { return f.clock.At(time.Now()) }

// Advance moves the join's time forward at once. Records that are already published count as
// arriving before the jump, whether or not a worker has read them. The rows and dead letters that
// fall due during the jump come from NextRow and NextDeadLetter. The true time goes on passing as
// well.
//
// Only workers on [Fleet.JetStream] see the jump. The server does not, so the jump makes no message
// expire.
func (f *Fleet) Advance(ctx context.Context, d time.Duration) error {
	const furthest = 10 * spec.MaxDuration // which leaves room for any wait in 64 bits
	if left := furthest - time.Until(f.Now()); d < 0 || d > left {
		return fmt.Errorf("cannot advance by %s: time goes only forward, and by %s in all", d, spec.DurationText(furthest))
	}
	f.clock.Jump(d)
	if f.spec.Routed() {
		return nil // the router tells the shards
	}
	for shard := range f.spec.Shards {
		if _, err := f.store.Shard(shard).Tick(ctx); err != nil {
			return err
		}
	}
	return nil
}

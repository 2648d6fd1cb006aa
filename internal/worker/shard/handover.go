package shard

import (
	"context"
	"time"
)

// handoverPatience is how long a shard that is to be handed over goes on working while its snapshot is
// stored. It leaves time for the last commit before the fleet cuts the work off.
const handoverPatience = 12 * time.Second

// handOver commits all that has been decided, with a snapshot so that the next owner need not replay.
func (o *owner) handOver(ctx context.Context) error {
	o.reader.unfollow()
	if err := o.flush(ctx); err != nil {
		return err
	}
	return o.snapshot(ctx)
}

// prepareHandover starts a large snapshot, so that the shard can go on working while that is stored.
func (o *owner) prepareHandover(ctx context.Context) error {
	if !o.canSnapshot() || isSmall(o.player) {
		return nil
	}
	return o.startSnapshot(ctx)
}

// finishHandover hands the shard over, once any large snapshot is stored or has taken too long. The next owner
// replays what has been played since the last snapshot, unless one more snapshot is quicker.
func (o *owner) finishHandover(ctx context.Context) error {
	if o.snapshotter.upload == nil && snapshotSize(o.player) <= max(o.snapshotter.replayCost, smallSnapshot) {
		return o.handOver(ctx)
	}
	o.reader.unfollow()
	return o.flush(ctx)
}

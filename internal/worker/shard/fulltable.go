package shard

import (
	"context"
	"errors"
	"time"
)

// A shard whose table has passed max_held reads no further, since a row made without
// one of its entries would be wrong. Its mark says so.

var errTableFull = errors.New("a table has passed max_held")

// hasFullTable reports whether a table has passed max_held. It is false while the owner still
// repeats stored output, because only after that can the owner switch to a higher max_held.
func (o *owner) hasFullTable() bool {
	return o.player.Operator.FullTable() != nil && o.player.Live() && o.pipeline.writer.Ahead() == 0
}

// awaitTableRoom returns when the shard is to be handed over, or has got a higher max_held.
func (o *owner) awaitTableRoom(ctx context.Context, stop <-chan struct{}) error {
	o.reader.unfollow()
	err := o.flush(ctx)
	for err == nil && o.hasFullTable() {
		t := o.player.Operator.FullTable()
		o.Logger.Error("a table has passed max_held, so the shard is blocked until that is raised", "table", t.Name, "max_held", t.MaxHeld)
		select {
		case <-time.After(checkPeriod):
			err = o.trySwitchSettings(ctx)
		case <-stop:
			return o.handOver(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

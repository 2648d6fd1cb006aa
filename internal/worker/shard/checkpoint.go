package shard

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// This is what the owner does between two entries: taking snapshots, and trimming the log behind them.

func (o *owner) canSnapshot() bool {
	return o.player.Live() && o.player.At.Seq > o.mark.Snapshot.Seq
}

// snapshot sees to it that a committed snapshot has all that has been played, if it can.
func (o *owner) snapshot(ctx context.Context) error {
	if uploaded := o.snapshotter.uploaded(); uploaded != nil {
		if err := o.finishUpload(ctx, <-uploaded); err != nil {
			return err
		}
	}
	if !o.canSnapshot() {
		return nil
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	taken, err := o.snapshotter.put(ctx, o.markNow(), o.player)
	return o.settleSnapshot(ctx, taken, err)
}

// startSnapshot takes a snapshot, unless one is on its way. For a large one the shard waits only while
// the hot part is copied to the disk, and finishUpload does the rest.
func (o *owner) startSnapshot(ctx context.Context) error {
	if o.snapshotter.upload != nil {
		return nil
	} else if isSmall(o.player) {
		return o.snapshot(ctx)
	}
	began := time.Now()
	if err := o.flush(ctx); err != nil {
		return err
	}
	c, err := o.snapshotter.capture(ctx, o.markNow(), o.player)
	if err != nil {
		return err
	}
	if err := c.Detach(); err != nil {
		o.Logger.Warn("the shard waits while its snapshot is stored", "error", err)
		taken, err := release(c, o.store(ctx, ctx, c))
		return o.settleSnapshot(ctx, taken, err)
	}
	o.snapshotter.begin(ctx, c, began)
	return nil
}

// finishUpload commits the snapshot that was stored in the background, and trims the log if that was the snapshot's purpose.
func (o *owner) finishUpload(ctx context.Context, result error) error {
	u := o.snapshotter.upload
	taken, err := o.snapshotter.end(result)
	if err := o.flush(ctx); err != nil { // the mark that names the snapshot is of this moment
		return err
	}
	if err := o.settleSnapshot(ctx, taken, err); err != nil || u.trimBefore == 0 {
		return err
	}
	o.trimCovered(ctx, u.trimBefore)
	o.trimmer.pauseAfter(u.began)
	return nil
}

// settleSnapshot commits a snapshot, given the result of storing it. A failure of JetStream is only logged, because
// the log still has all that the snapshot would hold. A file that cannot be read would fail every later
// snapshot too, so the shard must start again.
func (o *owner) settleSnapshot(ctx context.Context, taken storedSnapshot, failure error) error {
	if err := o.player.Err(); err != nil {
		return err
	}
	switch {
	case failure == nil:
		return o.commitSnapshot(ctx, taken)
	case spill.IsLocal(failure), spill.IsLost(failure):
		return o.player.Explain(failure)
	}
	o.Logger.Warn("cannot store a snapshot, so a takeover would be slower", "error", failure)
	if o.pruner.searchAgain(); errors.Is(failure, natsx.ErrFull) {
		o.pruneForRoom(ctx)
	}
	return nil
}

// pruneForRoom follows a snapshot that found no room.
func (o *owner) pruneForRoom(ctx context.Context) {
	o.pruner.makeRoom(ctx, names.Snapshot(o.Number, o.mark.Epoch, o.snapshotter.taken))
}

// commitSnapshot commits a mark that names a snapshot, and begins to delete what the snapshot replaces.
func (o *owner) commitSnapshot(ctx context.Context, taken storedSnapshot) error {
	o.mark.Snapshot = taken.Snapshot
	o.pipeline.submit(part{}, o.markNow())
	if err := o.pipeline.drain(ctx); err != nil {
		return err
	}
	if o.snapshotter.abandoned {
		o.snapshotter.abandoned = false
		o.pruner.searchAgain()
	}
	o.pruner.replace(ctx, taken)
	return nil
}

// trim deletes the entries that are older than keep and in a committed snapshot.
func (o *owner) trim(ctx context.Context, log natsx.Bounds) error {
	if !o.player.Live() || !o.trimmer.due(log, o.player.At.Seq) {
		return nil
	}
	start := time.Now()
	kept, err := o.trimmer.firstKept(ctx, log)
	if err != nil {
		o.Logger.Warn("cannot trim the log", "error", err)
		return nil
	}
	defer o.trimmer.pauseAfter(start)
	if kept > o.mark.Snapshot.Seq+1 && o.canSnapshot() {
		if err := o.startSnapshot(ctx); err != nil {
			return err
		}
		if u := o.snapshotter.upload; u != nil {
			u.trimBefore = kept
		}
	}
	o.trimCovered(ctx, kept)
	return nil
}

// lacksRoomForTick reports whether a deadline has passed in a join with a router, while the shard's log is too
// full for the router's next bundle. Only a bundle can tell such a shard the time, so nothing times out until
// there is room.
func (o *owner) lacksRoomForTick(log natsx.Bounds) bool {
	limit := uint64(o.Spec.MaxBytes)
	if !o.Spec.Routed() || limit == 0 || log.Bytes+uint64(o.MaxMessage) < limit {
		return false
	}
	due, waiting := o.player.Operator.NextTick()
	return waiting && due.Before(log.Now)
}

// makeRoom frees a little of a full log, even what is younger than keep: without
// room for a tick, nothing would time out.
func (o *owner) makeRoom(ctx context.Context) error {
	log, err := o.Storage.Bounds(ctx)
	limit := uint64(o.Spec.MaxBytes)
	if err != nil || limit == 0 || log.Bytes < limit/2 {
		return nil // it is the server that is full, or the next tick tries again
	}
	seq := log.First + 1 + (log.Last+1-log.First)/100
	if seq > o.mark.Snapshot.Seq+1 {
		if err := o.snapshot(ctx); err != nil {
			return err
		}
	}
	o.trimCovered(ctx, seq)
	return nil
}

// trimCovered deletes the entries before seq that the committed snapshot includes.
func (o *owner) trimCovered(ctx context.Context, seq uint64) {
	if err := o.Storage.Trim(ctx, min(seq, o.mark.Snapshot.Seq+1)); err != nil {
		o.Logger.Warn("cannot trim the log", "error", err)
	}
}

package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// This is what the owner does between two entries: taking snapshots, and trimming the log behind them.

func (o *owner) canSnapshot() bool {
	return o.player.Live() && o.player.At.Seq > o.mark.Snapshot.Seq
}

// snapshot stores a snapshot and commits a mark that names it. A failure to store the snapshot is
// only logged, because the log still has all that the snapshot would hold.
func (o *owner) snapshot(ctx context.Context) error {
	if err := o.flush(ctx); err != nil {
		return err
	}
	taken, err := o.snapshotter.put(ctx, o.markNow(), o.player.Operator)
	if err != nil {
		o.Logger.Warn("cannot store a snapshot, so a takeover would be slower", "error", err)
		return nil
	}
	return o.commitSnapshot(ctx, taken)
}

func (o *owner) commitSnapshot(ctx context.Context, taken mark.Snapshot) error {
	previous := o.mark.Snapshot.Name
	o.mark.Snapshot = taken
	o.pipeline.submit(part{}, o.markNow())
	if err := o.pipeline.drain(ctx); err != nil {
		return err
	}
	if err := o.snapshotter.deleteOld(ctx, previous, taken.Name); err != nil {
		o.Logger.Warn("cannot delete old snapshots", "error", err)
	}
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
	return o.trimBefore(ctx, kept)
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
	return o.trimBefore(ctx, log.First+1+(log.Last+1-log.First)/100)
}

// trimBefore deletes the entries before seq, after a snapshot if one is needed to cover them.
func (o *owner) trimBefore(ctx context.Context, seq uint64) error {
	if seq > o.mark.Snapshot.Seq+1 && o.canSnapshot() {
		if err := o.snapshot(ctx); err != nil {
			return err
		}
	}
	if err := o.Storage.Trim(ctx, min(seq, o.mark.Snapshot.Seq+1)); err != nil {
		o.Logger.Warn("cannot trim the log", "error", err)
	}
	return nil
}

package shard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/version"
)

// This is what the owner does between two entries: snapshots, the changes that
// start at one, and trimming the log behind them.

func sameSettings(a, b *spec.Spec) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// adopt changes to the newest rules and to the owner's own settings, once the earlier
// ones have brought the shard to its mark and past any torn rows. The change counts only
// when a snapshot with it is committed, so nothing may be read in between.
func (o *owner) adopt(ctx context.Context, cleared []string) (err error) {
	if o.adopted || !o.player.Live() || o.pipeline.lane.Ahead() {
		return nil
	}
	r, raises := o.player, o.mark.Version < version.Newest
	settings, final := o.settingsFor(cleared)
	if !final && !raises && r.Operator.FullTable() == nil {
		return nil
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	changed := raises || o.mark.Snapshot.Name == "" || r.SnapshotDamage != nil
	if raises {
		o.Logger.Info("the shard is upgraded", "from_format", o.mark.Version, "to_format", version.Newest)
		if err = r.Operator.Raise(); err != nil {
			return err
		}
		o.mark.Version = version.Newest
	}
	if !sameSettings(r.Operator.Spec(), settings) {
		if err = r.Operator.Reconfigure(settings); err != nil {
			return err
		}
		o.Logger.Info("the shard changes to this file's settings")
		changed = true
	}
	o.mark.File = spec.Fingerprint(r.Operator.Spec())
	if o.adopted, r.SnapshotDamage = final, nil; !changed {
		return nil
	}
	taken, err := o.snapshotter.put(ctx, o.markNow(), r.Operator)
	if errors.Is(err, store.ErrFull) {
		return fmt.Errorf("%w: %w", errNoRoomToChange, err)
	} else if err != nil {
		return err
	}
	return o.commitSnapshot(ctx, taken)
}

var errNoRoomToChange = errors.New("there is no room for the snapshot that new settings or rules start at")

// catchUp is adopt, unless that has lately failed for want of room and the shard has
// earlier settings to go on with.
func (o *owner) catchUp(ctx context.Context) error {
	if !o.changeAfter.IsZero() && time.Now().Before(o.changeAfter) && o.mark.Snapshot.Name != "" && o.player.SnapshotDamage == nil {
		return nil
	}
	return o.adopt(ctx, nil)
}

// adoptBefore makes the changes that cannot wait until an entry has been played: the
// entry may clear a table whose new settings wait for that, or be of a later version than the shard.
func (o *owner) adoptBefore(ctx context.Context, e *shardlog.Entry) error {
	if o.adopted {
		return nil
	}
	label := e.Label()
	if label.Cleared == nil && label.Version <= o.mark.Version {
		return nil
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	return o.adopt(ctx, label.Cleared)
}

func (o *owner) canSnapshot() bool {
	return o.player.Live() && o.player.At.Seq > o.mark.Snapshot.Seq
}

// snapshot only logs a failure to store one, since nothing depends on it.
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
	if err := o.snapshotter.retire(ctx, previous, taken.Name); err != nil {
		o.Logger.Warn("cannot delete old snapshots", "error", err)
	}
	return nil
}

// trim deletes the entries that are older than keep and in a committed snapshot.
func (o *owner) trim(ctx context.Context, log store.Bounds) error {
	if !o.player.Live() || !o.trimmer.due(log, o.player.At.Seq) {
		return nil
	}
	start := time.Now()
	kept, err := o.trimmer.firstKept(ctx, log)
	if err != nil {
		o.Logger.Warn("cannot trim the log", "error", err)
		return nil
	}
	defer o.trimmer.rest(start)
	return o.trimBefore(ctx, kept)
}

// starved reports whether a log that a router gives the time to is too full for that,
// with a deadline due.
func (o *owner) starved(log store.Bounds) bool {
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

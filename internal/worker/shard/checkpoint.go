package shard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// This is what the owner does between two entries: snapshots, the changes that
// start at one, and trimming the log behind them.

func sameSettings(a, b *spec.Spec) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// adopt changes to later rules and, if those allow them, to the owner's own
// settings, once the earlier ones have brought it to the mark and past any torn rows.
// They count only when a snapshot with them is committed, so nothing may be read in between.
func (o *owner) adopt(ctx context.Context, rules format.Version, cleared []string) (err error) {
	if o.adopted && rules <= o.mark.Version || !o.replayer.live || o.pipeline.lane.Ahead() {
		return nil
	}
	settings, final := o.settingsFor(cleared)
	if !final && o.replayer.core.FullTable() == nil {
		return nil // a join with tables has the newest rules
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	r := o.replayer
	changed := o.mark.Snapshot.Name == "" || r.rebuilding != nil
	if rules > o.mark.Version {
		o.Logger.Info("the shard changes to newer rules", "from", o.mark.Version, "to", rules)
		r.core.Raise(rules)
		o.mark.Version, changed = rules, true
	}
	switch {
	case sameSettings(r.core.Spec(), settings):
	case spec.Needs(settings) > o.mark.Version:
		o.Logger.Warn("the shard keeps its earlier settings until every worker knows those of this file")
	default:
		if r.core, err = r.core.Reconfigure(settings); err != nil {
			return err
		}
		o.Logger.Info("the shard changes to this file's settings")
		changed = true
	}
	o.mark.File = spec.Fingerprint(r.core.Spec())
	if o.adopted, r.rebuilding = final, nil; !changed {
		return nil
	}
	taken, err := o.snapshotter.put(ctx, o.markNow(), r.core)
	if errors.Is(err, store.ErrFull) {
		return fmt.Errorf("%w: %w", errNoRoomToChange, err)
	} else if err != nil {
		return err
	}
	return o.commitSnapshot(ctx, taken)
}

var errNoRoomToChange = errors.New("there is no room for the snapshot that new settings or rules start at")

// catchUp adopts the fleet's rules and the owner's settings, unless that has lately
// failed for want of room and the shard has earlier ones to go on with.
func (o *owner) catchUp(ctx context.Context) error {
	if !o.changeAfter.IsZero() && time.Now().Before(o.changeAfter) && o.mark.Snapshot.Name != "" && o.replayer.rebuilding == nil {
		return nil
	}
	return o.adopt(ctx, o.Rules(), nil)
}

// meet adopts the rules that an entry takes, before it is played. A router may have
// heard of them sooner than this owner. So it does with settings that wait for a reload.
func (o *owner) meet(ctx context.Context, e *shardlog.Entry) error {
	cleared := o.clearedBy(e)
	if o.mark.Version == format.Newest && cleared == nil {
		return nil
	}
	rules := e.Version()
	if rules <= o.mark.Version && cleared == nil || rules > format.Newest {
		return nil
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	return o.adopt(ctx, rules, cleared)
}

func (o *owner) canSnapshot() bool {
	return o.replayer.live && o.replayer.at.Seq > o.mark.Snapshot.Seq
}

// snapshot only logs a failure to store one, since nothing depends on it.
func (o *owner) snapshot(ctx context.Context) error {
	if err := o.flush(ctx); err != nil {
		return err
	}
	taken, err := o.snapshotter.put(ctx, o.markNow(), o.replayer.core)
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
	if !o.replayer.live || !o.trimmer.due(log, o.replayer.at.Seq) {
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
	if !o.replayer.decoder.Driven || limit == 0 || log.Bytes+uint64(o.MaxMessage) < limit {
		return false
	}
	due, waiting := o.replayer.core.NextTick()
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

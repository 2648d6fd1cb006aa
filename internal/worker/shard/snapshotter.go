package shard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// A snapshot is due when replaying would cost a few times what writing one
// does, both in bytes. So its cost a record stays the same as state grows.
const (
	entryCost     = 400 // of fetching an entry, besides its data
	minReplayCost = 8 << 20
	replayFactor  = 2
)

// keeper takes snapshots and trims the log behind them.
type keeper struct {
	// unsettled says that no committed snapshot has this owner's settings.
	unsettled  bool
	replayCost int64
	taken      uint64    // snapshots, tried ones included
	nextTrim   time.Time // before which the log is left alone
}

func sameSettings(a, b *spec.Spec) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

func (o *owner) afterEntry(ctx context.Context, e *shardlog.Entry) error {
	if err := o.adoptSettings(ctx); err != nil {
		return err
	}
	o.replayCost += entryCost + int64(len(e.Data))
	if o.replayCost >= minReplayCost && o.canSnapshot() && o.replayCost >= replayFactor*o.core.Stats().Bytes {
		return o.snapshot(ctx)
	}
	return o.sealIfFull(ctx)
}

// adoptSettings changes to the owner's own settings, once it has replayed up to
// the mark with the earlier ones. They count only when a snapshot with them is
// committed, so nothing may be read in between.
func (o *owner) adoptSettings(ctx context.Context) (err error) {
	if !o.unsettled || !o.live || o.Once {
		return nil
	}
	if !sameSettings(o.core.Spec(), o.Spec) {
		if o.core, err = o.core.Reconfigure(o.Spec); err != nil {
			return err
		}
		o.Logger.Info("the shard changes to this file's settings")
	}
	return o.snapshot(ctx)
}

func (o *owner) canSnapshot() bool { return o.live && !o.Once && o.at.Seq > o.mark.Snapshot.Seq }

// snapshot stores the state between two entries. A failure to store it is only
// logged, unless the settings depend on it.
func (o *owner) snapshot(ctx context.Context) error {
	if err := o.flush(ctx); err != nil {
		return err
	}
	o.taken++
	o.replayCost = 0
	name := names.Snapshot(o.Number, o.mark.Epoch, o.taken)
	err := o.Storage.PutSnapshot(ctx, name, func(w io.Writer) error { return writeSnapshot(w, o.markNow(), o.core) })
	if err != nil {
		if o.unsettled {
			return err
		}
		o.Logger.Warn("cannot store a snapshot, so a takeover would be slower", "error", err)
		return nil
	}

	o.mark.Snapshot, o.unsettled = mark.Snapshot{Name: name, Seq: o.at.Seq}, false
	o.submit(o.markNow())
	if err := o.drain(ctx); err != nil {
		return err
	}
	if err := o.prune(ctx, name); err != nil {
		o.Logger.Warn("cannot delete old snapshots", "error", err)
	}
	return nil
}

// prune deletes the snapshots older than one that a committed mark has named.
func (s Shard) prune(ctx context.Context, named string) error {
	names, err := s.Storage.Snapshots(ctx)
	for _, name := range names {
		if err == nil && name < named {
			err = s.Storage.DeleteSnapshot(ctx, name)
		}
	}
	return err
}

// trim deletes the entries that are older than keep and in a committed snapshot.
func (o *owner) trim(ctx context.Context, log store.Bounds) error {
	cutoff, start := log.Now.Add(-o.Spec.Keep), time.Now()
	if !o.live || o.Once || log.First > min(log.Last, o.at.Seq) || !log.FirstStamp.Before(cutoff) || start.Before(o.nextTrim) {
		return nil
	}
	kept, err := o.Storage.Since(ctx, cutoff)
	if errors.Is(err, store.ErrNotFound) {
		kept.Seq, err = log.Last+1, nil
	}
	if err != nil {
		o.Logger.Warn("cannot trim the log", "error", err)
		return nil
	}
	err = o.trimBefore(ctx, kept.Seq)
	// With a short keep and a large state, snapshots must not take all the time.
	o.nextTrim = start.Add(max(min(o.Spec.Keep/4, time.Minute), 20*time.Since(start)))
	return err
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

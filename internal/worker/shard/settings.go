package shard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// A worker's join file may differ from the settings that a shard last ran with. The shard's new owner starts
// with the settings and the version of the rules that are in the snapshot, because only those reproduce the
// mark in a replay. The code in this file then switches the shard to the settings of the worker's join file
// (the owner's own settings), and to the newest rules.
//
// If the new settings keep more of a KV bucket's data, or compute it by other expressions, the table entries
// in memory will not do. The owner then uses its mark to ask the router to load the bucket again, and switches
// at the log entry where that load begins.

// outdatedTables returns the tables whose entries, kept by the current settings, will not do for the wanted settings.
func outdatedTables(current, wanted *spec.Spec) (tables []string) {
	for i := range wanted.Tables {
		if t := &wanted.Tables[i]; spec.Outdates(&current.Tables[i], t) {
			tables = append(tables, t.Name)
		}
	}
	return tables
}

// settingsFor returns the settings that the shard can use from the next log entry on, given the tables that
// the entry clears for a reload. If the worker's join file needs no other table reloaded, it returns that
// file's settings, and final is true. Otherwise it asks the router for the reloads, and returns the shard's
// current settings with the file's max_held, so that a shard with a full table can read on to where the
// reloads begin.
func (o *owner) settingsFor(cleared []string) (_ *spec.Spec, final bool) {
	tables := outdatedTables(o.player.Operator.Spec(), o.Spec)
	if !slices.ContainsFunc(tables, func(name string) bool { return !slices.Contains(cleared, name) }) {
		return spec.WithShards(o.Spec, o.shards()), true
	}
	wanted := map[string]uint32{}
	for _, name := range tables {
		wanted[name] = o.mark.Routed[name].Load + 1
	}
	if !maps.Equal(wanted, o.mark.Reloads) {
		o.Logger.Info("the shard keeps its earlier settings until the router loads these tables again", "tables", tables)
		o.mark.Reloads = wanted
		o.seal()
		o.pipeline.submit(part{}, o.markNow())
	}
	interim := *o.player.Operator.Spec()
	interim.Tables = slices.Clone(interim.Tables)
	for i := range interim.Tables {
		t, own := &interim.Tables[i], &o.Spec.Tables[i]
		if t.MaxHeld = own.MaxHeld; t.Bucket == "" {
			t.Filtered = own.Filtered // no load would bring back what is deleted meanwhile
		}
	}
	return &interim, false
}

func sameSettings(a, b *spec.Spec) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// switchSettings changes the shard to the newest rules and to the settings of the worker's join file. It does
// nothing until the replay under the old settings has reached the mark, and has passed any rows that a torn
// commit left. The change takes effect only when a snapshot with it is committed, so no entry may be played in
// between. cleared names the tables that the next entry clears.
func (o *owner) switchSettings(ctx context.Context, cleared []string) (err error) {
	if o.hasOwnSettings || !o.player.Live() {
		return nil
	}
	if passed, err := o.passedTorn(ctx); !passed {
		return err
	}
	p, raises := o.player, o.mark.Version < version.Newest
	settings, final := o.settingsFor(cleared)
	if !final && !raises && p.Operator.FullTable() == nil {
		return nil
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	changed := raises || o.mark.Snapshot.Name == "" || p.SnapshotDamage != nil
	if raises {
		o.Logger.Info("the shard is upgraded", "from_format", o.mark.Version, "to_format", version.Newest)
		if err = p.Raise(); err != nil {
			return err
		}
		o.mark.Version = version.Newest
	}
	if !sameSettings(p.Operator.Spec(), settings) {
		if err = errors.Join(p.Operator.Reconfigure(settings), p.Err()); err != nil {
			return err
		}
		o.Logger.Info("the shard changes to this file's settings")
		changed = true
	}
	// A view's rows have no trace header, so its key is all that a single row has beyond a pack's headers.
	if limiter, limits := p.Operator.(operator.RowLimiter); limits && limiter.LimitRows(o.builder.packRoom-2*len(names.KeyHeader)) {
		changed = true
	}
	o.mark.File = spec.Fingerprint(p.Operator.Spec())
	if o.hasOwnSettings, p.SnapshotDamage = final, nil; !changed {
		return nil
	}
	taken, err := o.snapshotter.put(ctx, o.markNow(), p)
	if errors.Is(err, natsx.ErrFull) {
		o.pruneForRoom(ctx)
		return fmt.Errorf("%w: %w", errNoRoomToSwitch, err)
	} else if err != nil {
		return err
	}
	return o.commitSnapshot(ctx, taken)
}

// passedTorn reports whether a stored mark covers all that torn commits left. Once the owner has made all
// of that again it waits for such a mark, so that no further entry is decided by the earlier settings.
func (o *owner) passedTorn(ctx context.Context) (passed bool, err error) {
	if o.pipeline.writer.Ahead() > 0 && o.builder.made() >= o.storedBefore {
		err = o.flush(ctx)
	}
	return err == nil && o.pipeline.writer.Ahead() == 0, err
}

// trySwitchSettings calls switchSettings, unless a switch has lately failed for want of room and
// the shard has earlier settings to go on with.
func (o *owner) trySwitchSettings(ctx context.Context) error {
	if !o.switchAfter.IsZero() && time.Now().Before(o.switchAfter) && o.mark.Snapshot.Name != "" && o.player.SnapshotDamage == nil {
		return nil
	}
	return o.switchSettings(ctx, nil)
}

// switchSettingsBefore is called before log entry e is played. If the shard still runs with the settings from
// its snapshot, it tries to switch to those of the worker's join file, in two cases. Either e clears a table
// to begin reloading it from its bucket, and the switch may have been put off until that reload. Or e has a
// newer format version than the shard, so the shard must be upgraded first.
func (o *owner) switchSettingsBefore(ctx context.Context, e *shardlog.Entry) error {
	if o.hasOwnSettings {
		return nil
	}
	label := shardlog.LabelOf(e)
	if label.Cleared == nil && label.Version <= o.mark.Version {
		return nil
	}
	if err := o.flush(ctx); err != nil {
		return err
	}
	return o.switchSettings(ctx, label.Cleared)
}

var errNoRoomToSwitch = errors.New("there is no room for the snapshot that new settings or rules start at")

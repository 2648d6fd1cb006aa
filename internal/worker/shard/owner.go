package shard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// owner runs a shard from one takeover until the shard is handed over or lost. All its methods run on one
// goroutine.
type owner struct {
	Config
	// mark is the next mark to commit. markNow fills in the position and the operator's state.
	mark *mark.Mark
	// hasOwnSettings says that the shard has been switched from its snapshot's settings to those of this
	// worker's join file.
	hasOwnSettings bool
	switchAfter    time.Time // the owner does not try to change the settings before this time
	checksFiles    bool      // the owner fetches all its snapshot's files before it starts
	storedBefore   uint64    // how many rows and dead letters earlier owners stored, those of torn commits included
	madeAtSeal     uint64    // how many the shard had made when the last part was sealed

	// The components, in the order that a record passes through them.
	reader   logReader
	player   *replay.Player
	builder  partBuilder
	acks     acks
	pipeline pipeline

	bareMark    bareMark
	ticker      ticker
	progress    progress
	snapshotter snapshotter
	pruner      pruner
	trimmer     trimmer

	// These are for a join that has grown.
	stop       <-chan struct{}
	prepared   bool        // prepareDivision has succeeded
	announced  int         // the number of shards that this owner has last put on a row
	passer     *passer     // nil unless the shard passes records on to children
	lastPassed mark.Passed // where the last bundle known from the shard's parent leads
}

// Own works on a shard until stop is closed, which ends with a snapshot for the
// next owner, or until ctx ends, which is as good as a crash.
//
// On damage it records the cause, and does not return until the shard has been
// resumed. If a newer release has written the shard, Own changes nothing and returns a
// [*version.NewerError]. After any other return the shard can be owned again at once.
func Own(ctx context.Context, stop <-chan struct{}, config Config) error {
	o := newOwner(config)
	err := o.run(ctx, stop)
	if replay.IsLostFile(err) {
		o, err = o.runWithWholeSnapshot(ctx, stop)
	}
	// New settings need a snapshot, and the storage is full. Room is freed only if the shard keeps running, so
	// run with the old settings and try the switch later.
	for errors.Is(err, errNoRoomToSwitch) && !time.Now().Before(o.switchAfter) {
		o.Logger.Warn("the shard keeps its earlier settings for now", "error", err)
		o = newOwner(config)
		o.switchAfter = time.Now().Add(30 * time.Second)
		err = o.run(ctx, stop)
	}
	if damage, damaged := errors.AsType[*replay.Damage](err); damaged {
		return o.awaitResume(ctx, stop, damage)
	}
	return err
}

// runWithWholeSnapshot has a new owner follow one that has found a file of its snapshot damaged. That owner
// meets the damage at its start, and so rebuilds the shard if the log is whole.
func (o *owner) runWithWholeSnapshot(ctx context.Context, stop <-chan struct{}) (*owner, error) {
	if err := o.checkOwnership(ctx); err != nil {
		return o, err // a successor has deleted the file
	}
	next := newOwner(o.Config)
	next.checksFiles = true
	return next, next.run(ctx, stop)
}

func newOwner(config Config) *owner {
	return &owner{
		Config:      config,
		reader:      logReader{storage: config.Storage},
		builder:     newPartBuilder(config.Spec, config.Number, config.messageRoom()),
		ticker:      ticker{storage: config.Storage},
		snapshotter: snapshotter{shard: config.Shard},
		pruner:      pruner{shard: config.Shard, logger: config.Logger},
		trimmer:     trimmer{storage: config.Storage, keep: config.Spec.Keep},
	}
}

func (o *owner) run(ctx context.Context, stop <-chan struct{}) error {
	o.stop = stop
	if err := o.awaitInheritance(ctx); errors.Is(err, errStopping) {
		return nil
	} else if err != nil {
		return err
	}
	committed, seq, err := o.stored().Committed(ctx)
	if err != nil {
		return err
	}
	if committed == nil {
		committed = mark.Blank(o.Spec)
	}
	o.mark = firstMarkAfter(committed)
	writer, err := o.Committer.Claim(ctx, o.Number, seq, o.mark.Clone())
	if err != nil {
		return err
	}
	o.builder.rows, o.builder.letters = committed.Counts.StoredRows(), committed.Counts.StoredLetters()
	o.builder.inherit(committed.Version, writer.Torn())
	o.madeAtSeal, o.storedBefore = o.builder.made(), o.builder.made()+writer.Ahead()
	o.progress.quiet = committed.Progress
	o.mark.Torn = mark.Torn{} // the commit writer tracks torn rows from here on
	o.pipeline = pipeline{writer: writer, do: o.perform, sealed: committed.Position, maxBytes: min(maxBytesInFlight/o.Spec.Shards, maxBytesInFlight/4)}
	defer o.pipeline.writer.Close()
	defer o.reader.unfollow()
	defer o.dropState()
	if err = o.takeOver(ctx, committed); err == nil {
		err = o.serve(ctx, stop)
	}
	if spill.IsLocal(err) {
		o.Setback.note(err, max(committed.Seq, o.played()))
	}
	return err
}

// played is the last entry that the owner has played.
func (o *owner) played() uint64 {
	if o.player == nil {
		return 0
	}
	return o.player.At.Seq
}

// dropState ends the work in the background, and gives back the memory and the disk of the shard's state.
func (o *owner) dropState() {
	o.snapshotter.abandon()
	o.pruner.wait()
	o.player.Close()
}

// takeOver restores the shard from its snapshot, and starts reading the log from there.
func (o *owner) takeOver(ctx context.Context, committed *mark.Mark) error {
	if err := o.Storage.SetState(ctx, ""); err != nil {
		return err
	}

	from := o.Shard
	if o.checksFiles {
		whole, done := from.whole()
		defer done()
		from = whole
	}
	player, bounds, err := from.stored().Restore(ctx, committed, replay.Hooks{
		OnEvent: o.countEvent, OnAdded: o.countAdded,
		OnOutcome: func(outcome *operator.Outcome) error { return o.takeOutcome(ctx, outcome) },
	})
	if err != nil {
		return err
	}
	o.player, o.pruner.committed = player, storedSnapshot{Snapshot: committed.Snapshot, files: player.Files}
	player.Cold.AllowRewrites(true)
	if o.player.SnapshotDamage != nil {
		// A successor may have deleted the snapshot. Replaying then, perhaps with
		// other settings, would ack and term by decisions that nobody committed.
		if err := o.checkOwnership(ctx); err != nil {
			return err
		}
		o.Logger.Warn("rebuilding the shard from its log", "cause", o.player.SnapshotDamage.Cause)
	}
	o.ticker.setClock(bounds)
	o.acks.track(o.player.Operator)
	o.passer = o.newPasser()
	if err := o.tryToPrepareDivision(ctx); err != nil {
		return err
	}
	if err := o.trySwitchSettings(ctx); err != nil {
		return err
	}
	o.Logger.Info("shard taken", "waiting", committed.Held, "to_replay", committed.Seq-o.player.At.Seq, "backlog", bounds.Last-committed.Seq)
	return o.follow(ctx, bounds)
}

// firstMarkAfter returns the first mark of the owner that comes after the given one.
func firstMarkAfter(previous *mark.Mark) *mark.Mark {
	next := previous.Clone()
	next.Epoch, next.Owner, next.Commit = previous.Epoch+1, rand.Text()[:12], 0
	return next
}

func (o *owner) serve(ctx context.Context, stop <-chan struct{}) error {
	checks, tickDue := time.NewTimer(checkPeriod), time.NewTimer(0)
	defer checks.Stop()
	defer tickDue.Stop()
	reports := time.NewTicker(progressPeriod)
	defer reports.Stop()
	o.scheduleProgress(ctx, reports)
	lost, unheeded := o.player.Cold.Prefetch(), stop
	var passing <-chan time.Time
	var leaving <-chan time.Time // nil until the shard is to be handed over
	for {
		if wait, needed := o.untilPassing(); needed && passing == nil {
			passing = time.After(wait)
		}
		var err error
		select {
		case d := <-o.reader.deliveries:
			err = o.receiveAll(ctx, d)
		case <-o.pipeline.writer.Changed():
			err = o.pipeline.collect()
		case <-o.bareMark.elapsed():
			o.bareMark.endWait()
		case <-tickDue.C:
			err = o.tick(ctx)
		case <-passing:
			passing = nil
		case q := <-o.Inquiries:
			o.admit(q)
		case <-reports.C:
			err = o.reportProgress(ctx)
		case <-checks.C:
			o.player.Cold.FitNow(o.player.Operator) // or an idle shard would keep the files that it has emptied or merged
			o.scheduleProgress(ctx, reports)
			err = o.checkLog(ctx)
			checks.Reset(o.reader.untilCheck(o.Spec.Shards))
		case result := <-o.snapshotter.uploaded():
			err = o.finishUpload(ctx, result)
		case <-o.player.Cold.Wanted():
			o.player.Cold.FitNow(o.player.Operator)
		case err = <-lost:
			err = o.player.Explain(err)
		case <-unheeded:
			unheeded, leaving = nil, time.After(handoverPatience)
			err = o.prepareHandover(ctx)
		case <-leaving:
			return o.finishHandover(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
		if err = cmp.Or(err, o.player.Err()); err == nil {
			err = o.passOn(ctx)
		}
		switch {
		case errors.Is(err, errTableFull):
			return o.awaitTableRoom(ctx, stop)
		case errors.Is(err, errStopping):
			return o.handOver(ctx)
		case err != nil:
			return err
		case leaving != nil && o.snapshotter.upload == nil:
			return o.finishHandover(ctx)
		}
		o.sealIfWorthIt()
		if wait, needed := o.untilTick(); needed {
			tickDue.Reset(wait)
		}
	}
}

// awaitResume records why the shard has stopped, and waits until worker resume clears that.
func (o *owner) awaitResume(ctx context.Context, stop <-chan struct{}, damage *replay.Damage) error {
	// To an owner that has been replaced, what its successor has trimmed and deleted looks like damage.
	if o.mark != nil {
		if err := o.checkOwnership(ctx); err != nil {
			return err
		}
	}
	o.Logger.Error("shard stopped", "cause", damage.Cause, "remedy", fmt.Sprintf("worker resume -c FILE --shard %d", o.Number))
	recorded := false
	for {
		if !recorded {
			recorded = o.Storage.SetState(ctx, damage.Cause) == nil
		} else if state, err := o.Storage.State(ctx); err == nil && state.Stopped == "" {
			return nil
		}
		select {
		case <-time.After(time.Second):
		case <-stop:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// checkOwnership returns [commit.ErrFenced] if the latest mark is not this owner's.
func (o *owner) checkOwnership(ctx context.Context) error {
	current, _, err := o.Storage.Mark(ctx)
	if errors.Is(err, natsx.ErrNotFound) || errors.Is(err, mark.ErrUnreadable) || version.IsNewer(err) || err == nil && current.Owner != o.mark.Owner {
		return commit.ErrFenced
	}
	return err
}

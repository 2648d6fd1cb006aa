package shard

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// This is a child's part in a growth, and afterwards. Package growth describes the whole.

// inheriting limits the children that take their shares at once in this process, since each
// holds all of its parent's state for a moment.
var inheriting = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// awaitInheritance returns once the shard has its first mark. It returns at once for a shard
// that the join was created with.
func (o *owner) awaitInheritance(ctx context.Context) error {
	if _, _, isChild := o.Topology.Parent(o.Number); !isChild {
		return nil
	}
	for since := time.Now(); ; {
		if committed, _, err := o.stored().Committed(ctx); committed != nil || err != nil {
			return err
		}
		done, err := o.inherit(ctx, o.Number)
		if err == nil && !done {
			err = o.pause(ctx, since)
		}
		if err != nil {
			return err
		}
	}
}

// sibling returns another shard of the join.
func (c *Config) sibling(number int) Shard {
	s := c.Shard
	s.Number, s.Storage = number, c.Sibling(number)
	return s
}

// inherit stores a child's first snapshot and mark, if its parent stands at the barrier. It reports
// whether the child has a mark now, which another process may have stored.
func (o *owner) inherit(ctx context.Context, number int) (done bool, _ error) {
	from, g, _ := o.Topology.Parent(number)
	parent, child := o.sibling(from), o.sibling(number)
	at, _, err := parent.Storage.Mark(ctx)
	if errors.Is(err, natsx.ErrNotFound) || err == nil && max(at.Shards, at.Dividing) < g.To {
		return false, nil
	}
	if err == nil && at.Shards < g.To {
		err = o.storeShare(ctx, parent, at, child, g.To, g.First)
	}
	// The parent goes on as soon as its children have marks, and then deletes what was being read here.
	switch _, seq, unread := child.Storage.Mark(ctx); {
	case seq > 0:
		return true, nil
	case replay.IsDamage(err): // not wrapped, because it is not the child that needs worker resume
		return false, fmt.Errorf("shard %d cannot take its keys from shard %d: %s", number, from, err.Error())
	case err == nil && errors.Is(unread, natsx.ErrNotFound):
		return false, &replay.Damage{Cause: fmt.Sprintf("the shard has taken its keys from shard %d but has no mark: the output stream was purged or deleted", from)}
	default:
		return false, errors.Join(err, unread)
	}
}

// storeShare replays a parent up to its mark at the barrier, and stores a child's share of the result.
// first is the first sequence of the child's log.
func (o *owner) storeShare(ctx context.Context, parent Shard, at *mark.Mark, child Shard, shards int, first uint64) error {
	if err := inheriting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer inheriting.Release(1)
	p, err := parent.stored().PlayUpTo(ctx, at, at.Seq)
	if err != nil {
		return err
	}
	defer p.Close()
	waiting, err := p.Operator.KeepShare(child.Number, shards)
	if err != nil {
		return err
	}
	m := firstMarkAfter(mark.Blank(o.Spec))
	m.Shards, m.Routed, m.Reloads, m.File = shards, at.Routed, at.Reloads, spec.Fingerprint(p.Operator.Spec())
	if m.Position = (mark.Position{Seq: first - 1, Stamp: at.Stamp}); !o.Spec.Routed() {
		m.Passed = mark.NothingPassed
	}
	m.Counts.KeepWaiting(waiting)
	report.Describe(&m.Statistics, p.Operator)
	p.Cold.Compact()
	p.Cold.Disown()
	taken, err := child.putSnapshot(ctx, randomSnapshotNumber(), m, p)
	if err != nil {
		return p.Explain(err)
	}
	m.Snapshot = taken.Snapshot
	writer, err := o.Committer.Claim(ctx, child.Number, 0, m)
	if writer.Close(); errors.Is(err, commit.ErrFenced) {
		return nil // another process was first, and the child's owner deletes the spare snapshot
	}
	return err
}

// awaitParent returns once the shard's log has all the records that its parent was sent before an
// entry was stored, or once the parent has said that it expects none.
func (o *owner) awaitParent(ctx context.Context, e *shardlog.Entry) error {
	at := &o.player.At.Passed
	if !at.HoldsBack(e.Stamp) || shardlog.Passed.Of(e) {
		return nil
	}
	reaches := func() bool { return o.lastPassed.Next > at.Next && !o.lastPassed.HoldsBack(e.Stamp) }
	parent, _, _ := o.Topology.Parent(o.Number)
	askAfter := 2 * tellPeriod // by when a busy parent has told its time unasked
	for since, checked := time.Now(), time.Now(); !reaches(); {
		label, seq, err := o.Storage.LastBundle(ctx, shardlog.Passed)
		if err == nil && seq > 0 {
			o.lastPassed = mark.Passed{Next: seq + 1, Time: label.Time.UnixNano(), Until: label.Until.UnixNano()}
		} else if err != nil && !natsx.IsTransient(err) {
			return err
		}
		if reaches() {
			break
		}
		if err := o.flush(ctx); err != nil {
			return err
		}
		if waited := time.Since(since); waited >= askAfter {
			// The pauses double, since the parent may have no owner for days.
			if _, err := o.Sibling(parent).Tick(ctx); err == nil {
				askAfter = 2 * waited
			}
		}
		if time.Since(checked) > checkPeriod {
			if checked = time.Now(); o.player.Live() && o.hasNoRoomForParent(ctx) {
				return o.stopAwaitingParent(ctx)
			}
		}
		if err := o.pause(ctx, since); err != nil {
			return err
		}
	}
	return nil
}

func (o *owner) hasNoRoomForParent(ctx context.Context) bool {
	log, err := o.Storage.Bounds(ctx)
	return err == nil && o.Spec.MaxBytes > 0 && log.Bytes+uint64(o.MaxMessage) >= uint64(o.Spec.MaxBytes)
}

// stopAwaitingParent is for a log that is too full for the bundle that the shard waits for, and gets
// room only if the shard goes on. The log cannot record that decision, so a snapshot does.
func (o *owner) stopAwaitingParent(ctx context.Context) error {
	o.Logger.Warn("the log is full, so the shard goes on without the records that its parent may have for it")
	o.player.At.Passed.Until = 0
	taken, err := o.snapshotter.put(ctx, o.markNow(), o.player)
	if err != nil {
		return err
	}
	return o.commitSnapshot(ctx, taken)
}

package shard

import (
	"context"
	"io"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/replay"
)

// A snapshot is due when replaying the log would cost a few times as much as writing the snapshot, with both
// costs measured in bytes. So the cost of snapshots per record stays the same as the state grows.
const (
	entryCost     = 400 // of fetching an entry, besides its data
	memberCost    = 50  // of one more outcome for a record
	minReplayCost = 8 << 20
	replayFactor  = 2
)

// snapshotter says when a snapshot is due, and stores it.
type snapshotter struct {
	shard      Shard
	replayCost int64  // since the last snapshot
	taken      uint64 // snapshots by this owner, failed ones included
	pruned     bool   // whether it has looked for what earlier owners left

	largestEntry int
}

// charge counts an entry that has been played, and reports whether a snapshot is due.
func (s *snapshotter) charge(e *shardlog.Entry, op operator.Operator) (due bool) {
	s.replayCost += entryCost + int64(len(e.Data))
	s.largestEntry = max(s.largestEntry, len(e.Data))
	return s.replayCost >= minReplayCost && s.replayCost >= replayFactor*op.Size()
}

// chargeOutcome counts work done, since a few records can give millions of rows.
func (s *snapshotter) chargeOutcome(o *operator.Outcome) {
	for _, m := range o.Members {
		if !m.Settled { // the outcome that settles a record is in the cost of its entry
			s.replayCost += memberCost
		}
	}
}

// deleteOld deletes the previous snapshot, now that a committed mark names another. The first call
// also deletes older snapshots that earlier owners left. Finding those means listing the
// snapshots of every shard, so it is not done each time.
func (s *snapshotter) deleteOld(ctx context.Context, previous, named string) error {
	var err error
	if previous != "" {
		err = s.shard.Storage.DeleteSnapshot(ctx, previous)
	}
	if err == nil && !s.pruned {
		err = s.shard.prune(ctx, named)
	}
	s.pruned = err == nil
	return err
}

// put stores an operator with the mark of its moment. The snapshot counts only once
// a committed mark names it.
func (s *snapshotter) put(ctx context.Context, at *mark.Mark, op operator.Operator) (mark.Snapshot, error) {
	s.taken++
	s.replayCost = 0
	taken, err := s.shard.putSnapshot(ctx, s.taken, at, op)
	s.pruned = s.pruned && err == nil
	return taken, err
}

// putSnapshot stores a snapshot under a name made of the mark's epoch and n.
func (s Shard) putSnapshot(ctx context.Context, n uint64, at *mark.Mark, op operator.Operator) (mark.Snapshot, error) {
	name := names.Snapshot(s.Number, at.Epoch, n)
	err := s.Storage.PutSnapshot(ctx, name, func(w io.Writer) error { return replay.WriteSnapshot(w, at, op) })
	return mark.Snapshot{Name: name, Seq: at.Seq}, err
}

// prune deletes the shard's snapshots that are older than named. A committed mark must refer to named.
func (s Shard) prune(ctx context.Context, named string) error {
	stored, err := s.Storage.Snapshots(ctx)
	for _, name := range stored {
		if err == nil && name < named {
			err = s.Storage.DeleteSnapshot(ctx, name)
		}
	}
	return err
}

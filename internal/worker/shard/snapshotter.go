package shard

import (
	"context"
	"errors"
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/replay"
)

// A snapshot is due when replaying the log would cost a few times as much as writing the snapshot, with both
// costs measured in bytes. So the cost of snapshots per record stays the same as the state grows. Files of cold
// state do not count, since each is stored once however many snapshots list it. If the state has shrunk, that counts
// towards the replay, which would read again what has gone, and whose files only a snapshot deletes.
const (
	entryCost     = 400 // of fetching an entry, besides its data
	memberCost    = 50  // of one more outcome for a record
	minReplayCost = 8 << 20
	replayFactor  = 2
	// A shard waits while a snapshot of up to this size is stored. Any other is stored in the background.
	smallSnapshot = 1 << 20
)

// snapshotter says when a snapshot is due, and stores it.
type snapshotter struct {
	shard      Shard
	replayCost int64   // since the last snapshot
	largest    int64   // the state's largest size since then
	listing    int64   // about the size of the last snapshot's list of files
	taken      uint64  // snapshots by this owner, failed ones included
	upload     *upload // nil unless a snapshot is being stored in the background
	abandoned  bool    // an upload, since the last snapshot was committed

	largestEntry int
}

// charge counts an entry that has been played, and reports whether a snapshot is due.
func (s *snapshotter) charge(e *shardlog.Entry, op operator.Operator, coldSize int64) (due bool) {
	s.replayCost += entryCost + int64(shardlog.ExpandedSize(e))
	s.largestEntry = max(s.largestEntry, len(e.Data))
	hotSize := op.HotSize()
	s.largest = max(s.largest, hotSize+coldSize)
	cost := s.replayCost + s.largest - (hotSize + coldSize)
	return cost >= minReplayCost && s.upload == nil && cost >= replayFactor*(hotSize+s.listing)
}

// chargeOutcome counts work done, since a few records can give millions of rows.
func (s *snapshotter) chargeOutcome(o *operator.Outcome) {
	for _, m := range o.Members {
		if !m.Settled { // the outcome that settles a record is in the cost of its entry
			s.replayCost += memberCost
		}
	}
}

// snapshotSize is about how many bytes a snapshot of a player would now add to the object store.
func snapshotSize(p *replay.Player) int64 {
	files := p.Cold.Files()
	return p.Operator.HotSize() + files.Listing + files.Unstored
}

// isSmall reports whether a snapshot of a player is quick enough to wait for.
func isSmall(p *replay.Player) bool {
	return snapshotSize(p) <= smallSnapshot && p.Cold.Files().Unstored == 0
}

// roomToRescue is about how many bytes [Shard.Rescue] would have to store for a player, given the player's mark.
// It replays the log from the last snapshot, so it makes the latest spills again but not the merges.
func roomToRescue(p *replay.Player, m *mark.Mark) int64 {
	files := p.Cold.Files()
	if files.Bytes == 0 {
		return m.Size()
	}
	return p.Operator.HotSize() + files.Listing + files.Unstored - files.Merged
}

// capture begins the owner's next snapshot. If someone has deleted files from the object store, the snapshot
// stores them again from the worker's disk, so that the next owner finds no damage.
func (s *snapshotter) capture(ctx context.Context, at *mark.Mark, p *replay.Player) (*replay.Capture, error) {
	if files := p.Cold.Files(); files.Bytes > files.Unstored {
		if stored, err := s.shard.Storage.Files(ctx); err == nil {
			p.Cold.Disown(stored...)
		}
	}
	s.taken++
	s.replayCost, s.largest, s.listing = 0, 0, p.Cold.Files().Listing
	return s.shard.capture(s.taken, at, p)
}

// put stores a player's state with the mark of its moment, in place of any snapshot that is still on its
// way. The snapshot counts only once a committed mark names it.
func (s *snapshotter) put(ctx context.Context, at *mark.Mark, p *replay.Player) (storedSnapshot, error) {
	s.abandon()
	c, err := s.capture(ctx, at, p)
	if err != nil {
		return storedSnapshot{}, err
	}
	return release(c, s.shard.store(ctx, ctx, c))
}

// storedSnapshot is a snapshot that is in the object store.
type storedSnapshot struct {
	mark.Snapshot
	// files are all that it lists, and fresh those that no earlier snapshot lists.
	files, fresh []string
}

// putSnapshot stores a player's state under a name made of the mark's epoch and n.
func (s Shard) putSnapshot(ctx context.Context, n uint64, at *mark.Mark, p *replay.Player) (storedSnapshot, error) {
	c, err := s.capture(n, at, p)
	if err != nil {
		return storedSnapshot{}, err
	}
	return release(c, s.store(ctx, ctx, c))
}

func (s Shard) capture(n uint64, at *mark.Mark, p *replay.Player) (*replay.Capture, error) {
	return p.Capture(names.Snapshot(s.Number, at.Epoch, n), at)
}

// store stores a capture's new files and then the snapshot that lists them, unless attempt ends first.
// After a failure it deletes what it has stored, because a full store needs the room back at once.
func (s Shard) store(ctx, attempt context.Context, c *replay.Capture) error {
	err := c.Files.Upload(func(file string, chunks iter.Seq2[[]byte, error]) error {
		return s.Storage.PutFile(attempt, file, chunks)
	})
	if err == nil {
		err = s.Storage.PutSnapshot(attempt, c.Name, c.Write)
	}
	if err != nil {
		_ = s.deleteFiles(ctx, c.Files.Fresh()) // failing that, pruning does it
	}
	return err
}

// release ends a capture, given the result of storing it.
func release(c *replay.Capture, err error) (storedSnapshot, error) {
	defer c.Release(err == nil)
	if err != nil {
		return storedSnapshot{}, err
	}
	return storedSnapshot{c.Snapshot, c.Files.Listing.Names(), c.Files.Fresh()}, nil
}

// discard deletes a snapshot that no mark will name.
func (s Shard) discard(ctx context.Context, unwanted storedSnapshot) error {
	return errors.Join(s.Storage.DeleteSnapshot(ctx, unwanted.Name), s.deleteFiles(ctx, unwanted.fresh))
}

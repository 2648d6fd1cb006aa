package shard

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// Rescue trims the shard's log while the storage is full. The owner cannot do that, because it
// is waiting to commit, and no other worker can store a lease.
//
// Rescue needs no lease. If the entries that are settled and older than keep are not all in a
// snapshot, Rescue replays the log, stores a snapshot and commits a mark that names it, which
// fences the owner. To get room for those it calls release, which gives up reserved room and
// reports whether there was any. Rescue returns the bounds that the log had, and whether it trimmed the log.
func (s Shard) Rescue(ctx context.Context, out commit.Output, release func(bytes int64) bool) (log natsx.Bounds, trimmed bool, err error) {
	t := trimmer{storage: s.Storage, keep: s.Spec.Keep}
	if log, err = s.Storage.Bounds(ctx); err != nil || !t.due(log, log.Last) {
		return log, false, err
	}
	committed, seq, err := s.stored().Committed(ctx)
	if committed == nil || log.First > committed.Seq {
		return log, false, err
	}
	kept, err := t.firstKept(ctx, log)
	if err != nil {
		return log, false, err
	}
	covered := committed.Snapshot.Seq
	if kept > covered+1 && committed.Seq > covered {
		// First trim what the old snapshot covers. That may free enough room to leave the reserve unspent.
		if err = s.Storage.Trim(ctx, covered+1); err == nil {
			err = s.snapshotWithoutOwner(ctx, out, committed, seq, release)
		}
		if err != nil {
			return log, false, err
		}
		covered = committed.Seq
	}
	if err = s.Storage.Trim(ctx, min(kept, covered+1)); err != nil {
		return log, false, err
	}
	after, err := s.Storage.Bounds(ctx)
	return log, after.First > log.First, err
}

func (s Shard) snapshotWithoutOwner(ctx context.Context, out commit.Output, committed *mark.Mark, seq uint64, release func(int64) bool) error {
	p, err := s.stored().PlayUpTo(ctx, committed, committed.Seq) // a snapshot is between two entries
	if err != nil {
		return err
	}
	defer p.Close()
	next := firstMarkAfter(committed)
	next.Torn = committed.Torn.At(seq)
	if err := out.CountTorn(ctx, s.Number, &next.Torn); err != nil {
		return err
	}
	at := next.Clone()
	at.Position, at.Torn = p.At, mark.Torn{}

	// Release the reserve a little at a time, as writes fail, because other writers may take the freed room
	// first.
	need := roomToRescue(p, committed) + 1
	withRoom := func(write func() error) (err error) {
		for err = write(); errors.Is(err, natsx.ErrFull) && release(need); need *= 2 {
			err = write()
		}
		return err
	}
	var taken storedSnapshot
	err = withRoom(func() (err error) {
		taken, err = s.putSnapshot(ctx, randomSnapshotNumber(), at, p)
		return err
	})
	if err != nil {
		return err
	}
	next.Snapshot, need = taken.Snapshot, 1
	err = withRoom(func() error {
		_, err := out.Commit(ctx, nil, []output.Claim{{Shard: s.Number, Previous: seq, Mark: next}})
		return err
	})
	switch {
	case err == nil:
		return s.prune(ctx, taken)
	case errors.Is(err, natsx.ErrConflict), errors.Is(err, natsx.ErrFull): // so no mark names it
		return errors.Join(err, s.discard(ctx, taken))
	}
	return err
}

// randomSnapshotNumber numbers a snapshot that no owner makes. The number is far above those that
// an owner counts up, and random so that two repairs do not choose the same name.
func randomSnapshotNumber() uint64 { return 1e9 + rand.Uint64N(9e9) }

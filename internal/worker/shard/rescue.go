package shard

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// Rescue trims the shard's log while the storage is full. Its owner cannot: that one
// waits to commit, and no other can take a lease.
//
// It needs no lease. If the input that is settled and older than keep is not all in a
// snapshot, it makes one from the side, and fences the owner with a mark that names it.
// For that it calls release, which gives up reserved room and reports whether it had any.
// It returns the extent that the log had, and whether it has trimmed it.
func (s Shard) Rescue(ctx context.Context, out commit.Output, release func(bytes int64) bool) (log store.Bounds, trimmed bool, err error) {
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
		// The room that needs no snapshot comes first, and may spare the reserve.
		if err = s.Storage.Trim(ctx, covered+1); err == nil {
			err = s.snapshotAside(ctx, out, committed, seq, release)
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

func (s Shard) snapshotAside(ctx context.Context, out commit.Output, committed *mark.Mark, seq uint64, release func(int64) bool) error {
	p, err := s.stored().PlayUpTo(ctx, committed, committed.Seq) // a snapshot is between two entries
	if err != nil {
		return err
	}
	next := succeed(committed)
	next.Torn = committed.Torn.At(seq)
	if err := out.CountTorn(ctx, s.Number, &next.Torn); err != nil {
		return err
	}
	at := next.Clone()
	at.Position, at.Torn = p.At, mark.Torn{}

	// Room is given up as it proves needed, since others may take it first.
	need := committed.Size() + 1
	withRoom := func(write func() error) (err error) {
		for err = write(); errors.Is(err, store.ErrFull) && release(need); need *= 2 {
			err = write()
		}
		return err
	}
	err = withRoom(func() (err error) {
		next.Snapshot, err = s.putSnapshot(ctx, sideNumber(), at, p.Operator)
		return err
	})
	if err != nil {
		return err
	}
	need = 1
	err = withRoom(func() error {
		_, err := out.Commit(ctx, nil, []store.Claim{{Shard: s.Number, Previous: seq, Mark: next}})
		return err
	})
	switch {
	case err == nil:
		return s.prune(ctx, next.Snapshot.Name)
	case errors.Is(err, store.ErrConflict), errors.Is(err, store.ErrFull): // so no mark names it
		return errors.Join(err, s.Storage.DeleteSnapshot(ctx, next.Snapshot.Name))
	}
	return err
}

// sideNumber numbers a snapshot that is made by no owner, so that it gets a name which
// neither an owner of the same epoch nor another such maker uses.
func sideNumber() uint64 { return 1e9 + rand.Uint64N(9e9) }

package shard

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/version"
)

// A snapshot is due when replaying would cost a few times what writing one
// does, both in bytes. So its cost a record stays the same as state grows.
const (
	entryCost     = 400 // of fetching an entry, besides its data
	memberCost    = 50  // of one more outcome for a record
	minReplayCost = 8 << 20
	replayFactor  = 2
)

// snapshotter says when a snapshot is due, and stores it.
type snapshotter struct {
	shard      Shard
	replayCost int64  // since the last one
	taken      uint64 // tried ones included
	swept      bool   // whether it has looked for what earlier owners left

	largestEntry int
}

// charge counts an entry that has been played, and reports whether a snapshot is due.
func (s *snapshotter) charge(e *shardlog.Entry, core *match.Join) (due bool) {
	s.replayCost += entryCost + int64(len(e.Data))
	s.largestEntry = max(s.largestEntry, len(e.Data))
	return s.replayCost >= minReplayCost && s.replayCost >= replayFactor*core.Size()
}

// chargeOutcome counts work done, since a few records can give millions of rows.
func (s *snapshotter) chargeOutcome(o *operator.Outcome) {
	for _, m := range o.Members {
		if !m.Settled { // the outcome that settles a record is in the cost of its entry
			s.replayCost += memberCost
		}
	}
}

// retire deletes the snapshot that a committed mark no longer names and, once, any
// other that is older. Those are found only by listing every shard's.
func (s *snapshotter) retire(ctx context.Context, previous, named string) error {
	var err error
	if previous != "" {
		err = s.shard.Storage.DeleteSnapshot(ctx, previous)
	}
	if err == nil && !s.swept {
		err = s.shard.prune(ctx, named)
	}
	s.swept = err == nil
	return err
}

// put stores a core with the mark of its moment. It counts only once a committed
// mark names it.
func (s *snapshotter) put(ctx context.Context, at *mark.Mark, core *match.Join) (mark.Snapshot, error) {
	s.taken++
	s.replayCost = 0
	taken, err := s.shard.putSnapshot(ctx, s.taken, at, core)
	s.swept = s.swept && err == nil
	return taken, err
}

// A stored snapshot is the mark of its moment on one line, and then the core's
// own snapshot. Each part has its format version.
func (s Shard) putSnapshot(ctx context.Context, n uint64, at *mark.Mark, core *match.Join) (mark.Snapshot, error) {
	name := names.Snapshot(s.Number, at.Epoch, n)
	err := s.Storage.PutSnapshot(ctx, name, func(w io.Writer) error { return writeSnapshot(w, at, core) })
	return mark.Snapshot{Name: name, Seq: at.Seq}, err
}

func writeSnapshot(w io.Writer, at *mark.Mark, core *match.Join) error {
	line, err := at.Encode()
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	if err == nil {
		err = core.Snapshot(w)
	}
	return err
}

// loadSnapshot puts a snapshot's state into m, and returns the mark in it. The
// error wraps a [*Damage] if the snapshot is gone or cannot be read.
func (s Shard) loadSnapshot(ctx context.Context, name string, m *replayer) (at *mark.Mark, err error) {
	err = s.Storage.GetSnapshot(ctx, name, func(r io.Reader) error {
		in := bufio.NewReaderSize(r, 64<<10)
		line, _ := in.ReadSlice('\n') // anything less than a line fails to decode
		if at, err = mark.Decode(line); err == nil {
			m.core, err = match.Restore(in, m.emit)
		}
		if err == nil {
			err = spec.CheckFixed(s.Spec, m.core.Spec())
		}
		switch {
		case version.IsNewer(err), errors.Is(err, operator.ErrNewerSnapshot):
			return &newerSnapshot{Damage{fmt.Sprintf("snapshot %s was written by a newer release of jetjoin: upgrade this worker", name)}}
		case errors.Is(err, mark.ErrUnreadable):
			return &Damage{fmt.Sprintf("snapshot %s is corrupt: it does not start with a mark", name)}
		case err != nil:
			return &Damage{fmt.Sprintf("snapshot %s is corrupt: %v", name, err)}
		}
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, &Damage{fmt.Sprintf("snapshot %s has been deleted", name)}
	} else if err != nil {
		return nil, err
	}
	m.at = at.Position
	return at, nil
}

// newerSnapshot is a snapshot that is newer than its mark, which no release writes.
// It is damage that is not worked around unasked: another release may read it.
type newerSnapshot struct{ Damage }

func (n *newerSnapshot) Unwrap() error { return &n.Damage }

// prune deletes the snapshots older than one that a committed mark has named.
func (s Shard) prune(ctx context.Context, named string) error {
	stored, err := s.Storage.Snapshots(ctx)
	for _, name := range stored {
		if err == nil && name < named {
			err = s.Storage.DeleteSnapshot(ctx, name)
		}
	}
	return err
}

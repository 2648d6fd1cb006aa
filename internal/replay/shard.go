package replay

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Storage is what a replay reads of a shard, in JetStream or in a backup.
// [*store.Shard] documents the methods.
type Storage interface {
	Bundles
	Mark(ctx context.Context) (*mark.Mark, uint64, error)
	State(ctx context.Context) (bucket.ShardState, error)
	Bounds(ctx context.Context) (natsx.Bounds, error)
	Next(ctx context.Context, seq uint64) (shardlog.Entry, error)
	Scan(ctx context.Context, from, to uint64) Entries
	GetSnapshot(ctx context.Context, name string, read func(io.Reader) error) error
}

// Shard is one shard of a join, to be replayed.
type Shard struct {
	Spec    *spec.Spec
	Number  int
	Storage Storage
	// Resources are what the shard's state may use. If nil, they are the process's default.
	Resources *spill.Resources
}

// In returns a shard of a join in JetStream.
func In(s *store.Store, number int) Shard {
	return Shard{Spec: s.Spec, Number: number, Storage: s.Shard(number)}
}

// Committed returns the shard's mark and its sequence. For a shard that has
// never started they are nil and zero. A mark from a newer release gives a
// [*version.NewerError].
func (s Shard) Committed(ctx context.Context) (*mark.Mark, uint64, error) {
	// A shard's first mark is stored before its state, so read the state first.
	_, err := s.Storage.State(ctx)
	started := err == nil
	if !started && !errors.Is(err, natsx.ErrNotFound) {
		return nil, 0, err
	}
	m, seq, err := s.Storage.Mark(ctx)
	switch {
	case errors.Is(err, natsx.ErrNotFound) && !started:
		return nil, 0, nil
	case errors.Is(err, natsx.ErrNotFound):
		return nil, 0, &Damage{"the shard has run before but has no mark: the output stream was purged or deleted"}
	case errors.Is(err, mark.ErrUnreadable):
		return nil, seq, &Damage{err.Error()}
	case err == nil && max(m.Shards, m.Dividing) > s.Spec.Shards:
		return nil, seq, names.ErrGrown
	}
	return m, seq, err
}

// Replay returns the shard's mark, and its operator as of that mark. Both are nil for a
// shard that has never started. The shard's owner may go on working meanwhile.
func (s Shard) Replay(ctx context.Context) (*mark.Mark, operator.Operator, error) {
	for {
		committed, _, err := s.Committed(ctx)
		if committed == nil {
			return nil, nil, err
		}
		p, err := s.PlayUpTo(ctx, committed, committed.LastBegun())
		if IsDamage(err) {
			// The owner may have moved on, and deleted what this mark needed.
			if now, _, _ := s.Storage.Mark(ctx); now != nil && now.Snapshot != committed.Snapshot {
				continue
			}
		}
		if err != nil {
			return committed, nil, err
		}
		return committed, p.Operator, nil
	}
}

// PlayUpTo plays the log from a mark's snapshot up to and including an entry.
func (s Shard) PlayUpTo(ctx context.Context, committed *mark.Mark, last uint64) (*Player, error) {
	p, _, err := s.Restore(ctx, committed, Hooks{})
	if err != nil {
		return nil, err
	}
	if err := p.loop.Run(s.Storage.Scan(ctx, p.At.Seq+1, last)); err != nil {
		return nil, err
	}
	return p, p.SkipTo(last)
}

// Restore returns a player that stands at a mark's snapshot and has the mark as its goal.
// It also returns the bounds of the log.
func (s Shard) Restore(ctx context.Context, committed *mark.Mark, hooks Hooks) (*Player, natsx.Bounds, error) {
	bounds, err := s.Storage.Bounds(ctx)
	if err == nil {
		err = s.CheckTail(ctx, committed.Position, bounds)
	}
	if err != nil {
		return nil, bounds, err
	}
	p := newPlayer(s.Spec, committed.Position, committed.GapsAcceptedUpTo, hooks)
	s.mergePassed(ctx, p)
	if name := committed.Snapshot.Name; name != "" {
		err = s.startAtSnapshot(ctx, name, p)
		_, newer := errors.AsType[*newerSnapshot](err)
		// If the snapshot is damaged but the log has never been trimmed, replay from the first entry instead.
		// The replay must still reach the mark's hash.
		if damage, damaged := errors.AsType[*Damage](err); damaged && !newer && bounds.First == 1 {
			p.SnapshotDamage, err = damage, nil
		}
	}
	if err == nil && p.Operator == nil {
		p.Operator, err = NewOperator(committed.Version, s.Spec, s.Number, p.emit)
	}
	if err != nil {
		return nil, bounds, err
	}
	return p, bounds, p.moveTo(p.At.Seq)
}

// PlayRemains plays what is left of a damaged shard: a mark's snapshot if that can be read,
// and then the entries up to last that the log still has. It checks no hash and accepts every gap.
func (s Shard) PlayRemains(ctx context.Context, committed *mark.Mark, last uint64) (*Player, error) {
	p := newPlayer(s.Spec, mark.Position{}, math.MaxUint64, Hooks{})
	p.live = true
	s.mergePassed(ctx, p)
	err := s.startAtSnapshot(ctx, committed.Snapshot.Name, p)
	if IsDamage(err) {
		p.Operator, err = NewOperator(committed.Version, s.Spec, s.Number, p.emit)
	}
	if err != nil {
		return nil, err
	}
	return p, p.loop.Run(s.Storage.Scan(ctx, p.At.Seq+1, last))
}

// CheckTail returns a [*Damage] if the log has lost its end since it was read up to a position,
// even if new entries have since taken the same sequences.
func (s Shard) CheckTail(ctx context.Context, at mark.Position, bounds natsx.Bounds) error {
	if at.Seq == 0 {
		return nil
	}
	if bounds.Last < at.Seq {
		return Truncated(at.Seq)
	}
	e, err := s.Storage.Next(ctx, at.Seq)
	switch {
	case errors.Is(err, natsx.ErrNotFound):
		return nil
	case err == nil && e.Seq == at.Seq && e.Stamp.After(at.Stamp):
		return Truncated(at.Seq)
	}
	return err
}

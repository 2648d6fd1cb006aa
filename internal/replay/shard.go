package replay

import (
	"cmp"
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
	GetChunk(ctx context.Context, file string, n int) ([]byte, error)
	ChunkSize() int64
}

// Shard is one shard of a join, to be replayed.
type Shard struct {
	Spec    *spec.Spec
	Number  int
	Storage Storage
	// Resources are what the shard's state may use. If nil, they are the process's default.
	Resources *spill.Resources
	// Cache, if set, has a restore fetch all the snapshot's files at once. Otherwise a chunk is fetched when it is first read.
	Cache *spill.Cache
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

// Inspect calls look with the shard's mark, and with its operator as of that mark. It makes no call for a shard
// that has never started, and returns a nil mark. The shard's owner may go on working meanwhile.
// If Inspect fails, whatever look has found is void.
func (s Shard) Inspect(ctx context.Context, look func(*mark.Mark, operator.Operator) error) (*mark.Mark, error) {
	committed, p, err := s.replay(ctx)
	if p == nil {
		return committed, err
	}
	defer p.Close()
	err = look(committed, p.Operator)
	return committed, cmp.Or(p.Err(), err)
}

// replay returns the shard's mark, and a player that stands there and has fetched all its files.
func (s Shard) replay(ctx context.Context) (*mark.Mark, *Player, error) {
	s.Cache = new(spill.Cache)
	defer s.Cache.Close()
	for {
		committed, _, err := s.Committed(ctx)
		if committed == nil {
			return nil, nil, err
		}
		// The owner may have moved on, and deleted what this mark needed.
		replaced := func() bool {
			now, _, _ := s.Storage.Mark(ctx)
			return now != nil && now.Snapshot != committed.Snapshot
		}
		p, _, err := s.Restore(ctx, committed, Hooks{})
		if err == nil && p.SnapshotDamage != nil && replaced() {
			p.Close()
			continue
		} else if err == nil {
			p, err = s.playTo(ctx, p, committed.LastBegun())
		}
		if !IsDamage(err) || !replaced() {
			return committed, p, err
		}
	}
}

// PlayUpTo plays the log from a mark's snapshot up to and including an entry.
func (s Shard) PlayUpTo(ctx context.Context, committed *mark.Mark, last uint64) (*Player, error) {
	p, _, err := s.Restore(ctx, committed, Hooks{})
	if err != nil {
		return nil, err
	}
	return s.playTo(ctx, p, last)
}

// playTo plays up to and including an entry. If that fails, it closes the player.
func (s Shard) playTo(ctx context.Context, p *Player, last uint64) (*Player, error) {
	err := p.loop.Run(s.Storage.Scan(ctx, p.At.Seq+1, last))
	if err == nil {
		err = p.SkipTo(last)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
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
	p := s.newPlayer(committed.Position, committed.GapsAcceptedUpTo, hooks)
	s.mergePassed(ctx, p)
	if name := committed.Snapshot.Name; name != "" {
		_, err = s.startAtSnapshot(ctx, name, p)
		_, newer := errors.AsType[*newerSnapshot](err)
		// If the snapshot is damaged but the log has never been trimmed, replay from the first entry instead.
		// The replay must still reach the mark's hash.
		if damage, damaged := errors.AsType[*Damage](err); damaged && !newer && bounds.First == 1 {
			p.SnapshotDamage, err = damage, nil
		}
	}
	if err == nil && p.Operator == nil {
		err = s.startEmpty(ctx, committed.Version, p)
	}
	if err == nil {
		err = p.moveTo(p.At.Seq)
	}
	if err != nil {
		p.Close()
		return nil, bounds, err
	}
	return p, bounds, nil
}

// PlayRemains plays what is left of a damaged shard: a mark's snapshot if that can be read,
// and then the entries up to last that the log still has. It checks no hash and accepts every gap.
func (s Shard) PlayRemains(ctx context.Context, committed *mark.Mark, last uint64) (*Player, error) {
	p := s.newPlayer(mark.Position{}, math.MaxUint64, Hooks{})
	p.live = true
	s.mergePassed(ctx, p)
	_, err := s.startAtSnapshot(ctx, committed.Snapshot.Name, p)
	if IsDamage(err) {
		err = s.startEmpty(ctx, committed.Version, p)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return s.playTo(ctx, p, last)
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

package shard

import (
	"context"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/store"
)

// committed returns the shard's mark and its sequence. For a shard that has
// never started they are nil and zero. A mark from a newer release gives a
// [*version.NewerError].
func (s Shard) committed(ctx context.Context) (*mark.Mark, uint64, error) {
	// A shard's first mark is stored before its state, so read them the other way.
	_, err := s.Storage.State(ctx)
	started := err == nil
	if !started && !errors.Is(err, store.ErrNotFound) {
		return nil, 0, err
	}
	m, seq, err := s.Storage.Mark(ctx)
	switch {
	case errors.Is(err, store.ErrNotFound) && !started:
		return nil, 0, nil
	case errors.Is(err, store.ErrNotFound):
		return nil, 0, &Damage{"the shard has run before but has no mark: the output stream was purged or deleted"}
	case errors.Is(err, mark.ErrUnreadable):
		return nil, seq, &Damage{err.Error()}
	}
	return m, seq, err
}

// restore puts into m the state from which a replay reaches the committed mark,
// and returns the extent of the log.
func (s Shard) restore(ctx context.Context, committed *mark.Mark, m *replayer) (store.Bounds, error) {
	bounds, err := s.Storage.Bounds(ctx)
	if err != nil {
		return bounds, err
	}
	if err := s.checkTail(ctx, committed.Position, bounds); err != nil {
		return bounds, err
	}
	if name := committed.Snapshot.Name; name != "" {
		_, err = s.loadSnapshot(ctx, name, m)
		_, newer := errors.AsType[*newerSnapshot](err)
		// A log that is still whole makes up for a snapshot. The hash is the proof.
		if damage, damaged := errors.AsType[*Damage](err); damaged && !newer && bounds.First == 1 {
			m.core, m.rebuilding, err = nil, damage, nil
		}
	}
	if err == nil && m.core == nil {
		m.core, err = match.NewAt(committed.Version, s.Spec, s.Number, m.emit)
	}
	if err != nil {
		return bounds, err
	}
	return bounds, m.moveTo(m.at.Seq)
}

// checkTail notices a log that has lost its end, even if new entries have since
// taken the same sequences.
func (s Shard) checkTail(ctx context.Context, at mark.Position, bounds store.Bounds) error {
	if at.Seq == 0 {
		return nil
	}
	if bounds.Last < at.Seq {
		return cutShort(at.Seq)
	}
	e, err := s.Storage.Next(ctx, at.Seq)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err == nil && e.Seq == at.Seq && e.Stamp.After(at.Stamp):
		return cutShort(at.Seq)
	}
	return err
}

// Replay returns a shard's mark and its core as of that mark, without changing
// anything or disturbing its owner. Both are nil if it has never started.
func (s Shard) Replay(ctx context.Context) (*mark.Mark, *match.Join, error) {
	for {
		committed, _, err := s.committed(ctx)
		if committed == nil {
			return nil, nil, err
		}
		m, err := s.replay(ctx, committed, lastBegun(committed))
		if isDamage(err) {
			// The owner may have moved on and deleted what this mark needed.
			if now, _, _ := s.Storage.Mark(ctx); now != nil && now.Snapshot != committed.Snapshot {
				continue
			}
		}
		if err != nil {
			return committed, nil, err
		}
		return committed, m.core, nil
	}
}

// lastBegun is the last entry that a mark has any outcome of.
func lastBegun(m *mark.Mark) uint64 { return m.Seq + min(m.Done, 1) }

// replay plays the log from the mark's snapshot up to an entry.
func (s Shard) replay(ctx context.Context, committed *mark.Mark, last uint64) (*replayer, error) {
	m := newReplayer(s.Spec.Routed(), committed.Position)
	if _, err := s.restore(ctx, committed, m); err != nil {
		return m, err
	}
	for e, err := range s.Storage.Scan(ctx, m.at.Seq+1, last) {
		if err == nil {
			err = m.skipTo(e.Seq-1, committed.Forgiven)
		}
		if err == nil {
			err = m.play(e)
		}
		if err != nil {
			return m, err
		}
	}
	return m, m.skipTo(last, committed.Forgiven)
}

package shard

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jetjoin/jetjoin/internal/engine/state"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/store"
)

// A stored snapshot is the mark of its moment on one line, and then the core's
// own snapshot. Each part has its format version.
func writeSnapshot(w io.Writer, at *mark.Mark, core *state.Core) error {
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
			m.core, err = state.Restore(in, m.emit)
		}
		if err == nil {
			err = s.Spec.CheckChange(m.core.Spec())
		}
		switch {
		case errors.Is(err, mark.ErrNewer), errors.Is(err, state.ErrNewerSnapshot):
			return &newerFormat{Damage{fmt.Sprintf("snapshot %s was written by a newer release of jetjoin: upgrade this worker", name)}}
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

// newerFormat is damage that the right release would not see, so it is not to
// be worked around.
type newerFormat struct{ Damage }

func (n *newerFormat) Unwrap() error { return &n.Damage }

// committed returns the shard's mark and its sequence. For a shard that has
// never started they are nil and zero.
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
	case errors.Is(err, mark.ErrNewer):
		return nil, seq, &newerFormat{Damage{err.Error() + ": upgrade this worker"}}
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
		_, newer := errors.AsType[*newerFormat](err)
		// A log that is still whole makes up for a snapshot. The hash is the proof.
		if damage, damaged := errors.AsType[*Damage](err); damaged && !newer && bounds.First == 1 {
			m.core, m.rebuilding, err = nil, damage, nil
		}
	}
	if err == nil && m.core == nil {
		m.core, err = state.New(s.Spec, s.Number, m.emit)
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
func (s Shard) Replay(ctx context.Context) (*mark.Mark, *state.Core, error) {
	for {
		committed, _, err := s.committed(ctx)
		if committed == nil {
			return nil, nil, err
		}
		core, err := s.replay(ctx, committed)
		if _, damaged := errors.AsType[*Damage](err); damaged {
			// The owner may have moved on and deleted what this mark needed.
			if now, _, _ := s.Storage.Mark(ctx); now != nil && now.Snapshot != committed.Snapshot {
				continue
			}
		}
		return committed, core, err
	}
}

func (s Shard) replay(ctx context.Context, committed *mark.Mark) (*state.Core, error) {
	m := newReplayer(s.Spec.Routed(), committed.Position)
	if _, err := s.restore(ctx, committed, m); err != nil {
		return nil, err
	}
	last := committed.Seq + min(committed.Done, 1)
	for e, err := range s.Storage.Scan(ctx, m.at.Seq+1, last) {
		if err == nil {
			err = m.skipTo(e.Seq-1, committed.Forgiven)
		}
		if err == nil {
			_, err = m.play(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.core, m.skipTo(last, committed.Forgiven)
}

// skipTo passes the hole, if any, from the replayer's place up to seq.
func (m *replayer) skipTo(seq, forgiven uint64) error {
	if seq > max(m.at.Seq, forgiven) {
		return holeIn(max(m.at.Seq, forgiven)+1, seq)
	}
	return m.moveTo(max(seq, m.at.Seq))
}

package replay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// WriteSnapshot writes a shard's snapshot: the mark of that moment on one line, and then the
// operator's own snapshot. Each of the two has its own format version.
func WriteSnapshot(w io.Writer, at *mark.Mark, op operator.Operator) error {
	line, err := at.Encode()
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	if err == nil {
		err = op.Snapshot(w)
	}
	return err
}

// SnapshotMark reads a whole snapshot and returns the mark in it. The error wraps a [*Damage]
// if the snapshot is gone or cannot be read.
func (s Shard) SnapshotMark(ctx context.Context, name string) (*mark.Mark, error) {
	at, _, err := s.readSnapshot(ctx, name, func(*operator.Outcome) bool { return true })
	return at, err
}

// startAtSnapshot gives a player the operator and the position of a snapshot.
// After an error the player is unchanged.
func (s Shard) startAtSnapshot(ctx context.Context, name string, p *Player) error {
	at, op, err := s.readSnapshot(ctx, name, p.emit)
	if err == nil {
		p.Operator, p.At = op, at.Position
	}
	return err
}

func (s Shard) readSnapshot(ctx context.Context, name string, emit operator.Emit) (at *mark.Mark, op operator.Operator, err error) {
	err = s.Storage.GetSnapshot(ctx, name, func(r io.Reader) error {
		in := bufio.NewReaderSize(r, 64<<10)
		line, _ := in.ReadSlice('\n') // anything less than a line fails to decode
		if at, err = mark.Decode(line); err == nil {
			op, err = restoreOperator(in, emit)
		}
		if err == nil {
			err = spec.CheckFixed(s.Spec, op.Spec())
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
	if errors.Is(err, natsx.ErrNotFound) {
		return nil, nil, &Damage{fmt.Sprintf("snapshot %s has been deleted", name)}
	} else if err != nil {
		return nil, nil, err
	}
	return at, op, nil
}

// newerSnapshot is the damage of a snapshot whose format is newer than its mark's. The shard
// is not rebuilt from its log in that case, because a newer release may be able to read the snapshot.
type newerSnapshot struct{ Damage }

func (n *newerSnapshot) Unwrap() error { return &n.Damage }

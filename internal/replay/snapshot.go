package replay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/version"
)

// A shard's snapshot has three parts: the mark of its moment on one line, the files of the cold part on
// another, and then the operator's own snapshot, which has the hot part.

// ReadHead reads a snapshot up to the operator's part.
func ReadHead(in *bufio.Reader) (at *mark.Mark, files spill.Listing, err error) {
	line, _ := in.ReadBytes('\n') // anything less than a line fails to decode
	if at, err = mark.Decode(line); err != nil || !hasColdPart(at.Version) {
		return at, nil, err
	}
	line, _ = in.ReadBytes('\n')
	files, err = spill.ParseListing(line)
	return at, files, err
}

func writeHead(w io.Writer, at *mark.Mark, files spill.Listing) error {
	line, err := at.Encode()
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	if err == nil && hasColdPart(at.Version) {
		_, err = files.WriteTo(w)
	}
	return err
}

// SnapshotMark reads a snapshot and returns the mark in it. The error wraps a [*Damage]
// if the snapshot is gone or cannot be read.
func (s Shard) SnapshotMark(ctx context.Context, name string) (*mark.Mark, error) {
	p := s.newPlayer(mark.Position{}, 0, Hooks{})
	defer p.Close()
	return s.startAtSnapshot(ctx, name, p)
}

// startAtSnapshot gives a new player the state and the position of a snapshot, and returns the snapshot's mark.
// After an error the player is as it was.
func (s Shard) startAtSnapshot(ctx context.Context, name string, p *Player) (at *mark.Mark, _ error) {
	read := Player{snapshot: name}
	err := s.Storage.GetSnapshot(ctx, name, func(r io.Reader) (err error) {
		if at, err = s.restore(ctx, bufio.NewReaderSize(r, 64<<10), &read, p.emit); read.Cold != nil && read.Cold.Err() != nil {
			return read.Err()
		}
		return snapshotDamage(name, err)
	})
	if errors.Is(err, natsx.ErrNotFound) {
		err = &Damage{fmt.Sprintf("snapshot %s has been deleted", name)}
	}
	if err == nil && s.Cache != nil {
		err = read.Explain(s.Cache.Fetch())
	}
	if err != nil {
		read.Close()
		return nil, err
	}
	p.Operator, p.Cold, p.Files, p.snapshot, p.At = read.Operator, read.Cold, read.Files, name, at.Position
	return at, nil
}

// restore reads a snapshot's state into a player.
func (s Shard) restore(ctx context.Context, in *bufio.Reader, into *Player, emit operator.Emit) (*mark.Mark, error) {
	at, files, err := ReadHead(in)
	if err != nil {
		return nil, err
	}
	if into.Cold, into.Files = s.NewCold(ctx, at.Version), files.Names(); s.Cache != nil {
		s.Cache.Restore(ctx, into.Cold, files, s.getChunk)
	} else {
		into.Cold.Restore(files, s.getChunk)
	}
	if into.Operator, err = restoreOperator(in, into.Cold, emit); err != nil {
		return nil, err
	}
	into.Cold.FitNow(into.Operator) // so that the budget counts a shard that gets no input
	return at, spec.CheckFixed(s.Spec, into.Operator.Spec())
}

// getChunk waits out a short outage, because its failure ends the player.
func (s Shard) getChunk(ctx context.Context, file string, n int) ([]byte, error) {
	return backoff.Retry(ctx, func() ([]byte, error) {
		switch chunk, err := s.Storage.GetChunk(ctx, file, n); {
		case errors.Is(err, natsx.ErrNotFound):
			return nil, backoff.Permanent(spill.ErrNoChunk)
		case natsx.IsTransient(err):
			return nil, err
		default:
			return chunk, backoff.Permanent(err)
		}
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(10*time.Second))
}

// snapshotDamage says what a failure to decode a snapshot means.
func snapshotDamage(name string, err error) error {
	switch {
	case version.IsNewer(err), errors.Is(err, operator.ErrNewerSnapshot):
		return &newerSnapshot{Damage{fmt.Sprintf("snapshot %s was written by a newer release of jetjoin: upgrade this worker", name)}}
	case errors.Is(err, mark.ErrUnreadable):
		return &Damage{fmt.Sprintf("snapshot %s is corrupt: it does not start with a mark", name)}
	case err != nil:
		return &Damage{fmt.Sprintf("snapshot %s is corrupt: %v", name, err)}
	}
	return nil
}

// newerSnapshot is the damage of a snapshot whose format is newer than its mark's. The shard
// is not rebuilt from its log in that case, because a newer release may be able to read the snapshot.
type newerSnapshot struct{ Damage }

func (n *newerSnapshot) Unwrap() error { return &n.Damage }

package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
)

// OutputEnd returns the last sequence of the output stream, which every commit moves.
func (s *Store) OutputEnd(ctx context.Context) (uint64, error) {
	info, err := s.Info(ctx, names.OutStream(s.Spec.Name))
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq, nil
}

// Marked is a mark at its place in the output stream.
type Marked struct {
	Seq   uint64
	Shard int
	Mark  *mark.Mark
}

// NextMark returns the first mark, of any shard, at or after a sequence of the output
// stream, or ErrNotFound. The sequence is also returned with one that cannot be decoded.
func (s *Store) NextMark(ctx context.Context, seq uint64) (Marked, error) {
	name := s.Spec.Name
	e, err := s.Next(ctx, names.OutStream(name), names.Marks(name), seq)
	if err != nil {
		return Marked{}, err
	}
	shard, err := strconv.Atoi(e.Subject[strings.LastIndexByte(e.Subject, '.')+1:])
	if err != nil || shard < 0 || shard >= s.Spec.Shards || e.Subject != names.Mark(name, shard) {
		return Marked{Seq: e.Seq}, fmt.Errorf("%w: its subject %s is no shard's", mark.ErrUnreadable, e.Subject)
	}
	m, err := mark.Decode(e.Data)
	return Marked{e.Seq, shard, m}, err
}

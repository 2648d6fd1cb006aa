package output

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Mark returns a shard's mark and its sequence, or ErrNotFound. The sequence is
// also returned with a mark that cannot be decoded.
func (s *Stream) Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error) {
	e, err := s.stream.Last(ctx, names.Mark(s.join.Spec.Name, shard))
	if err != nil {
		return nil, 0, err
	}
	m, err := mark.Decode(e.Data)
	if err == nil && len(m.Counts.Sources) != len(s.join.Spec.Sources)+1 {
		return nil, e.Seq, fmt.Errorf("%w: it is of a join with other sources", mark.ErrUnreadable)
	}
	return m, e.Seq, err
}

// End returns the last sequence of the output stream, which every commit moves.
func (s *Stream) End(ctx context.Context) (uint64, error) {
	info, err := s.stream.Info(ctx)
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
func (s *Stream) NextMark(ctx context.Context, seq uint64) (Marked, error) {
	name := s.join.Spec.Name
	e, err := s.stream.Next(ctx, names.Marks(name), seq)
	if err != nil {
		return Marked{}, err
	}
	shard, err := strconv.Atoi(e.Subject[strings.LastIndexByte(e.Subject, '.')+1:])
	if err != nil || !s.join.Topology().Has(shard) || e.Subject != names.Mark(name, shard) {
		return Marked{Seq: e.Seq}, fmt.Errorf("%w: its subject %s is no shard's", mark.ErrUnreadable, e.Subject)
	}
	m, err := mark.Decode(e.Data)
	return Marked{e.Seq, shard, m}, err
}

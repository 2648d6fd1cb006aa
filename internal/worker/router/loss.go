package router

import (
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// A deleted message leaves no subject behind. So it is missed only in a stream that
// holds nothing but the source, and in any other the router is unsure.

// skipTo moves the cursor over messages that are of other subjects or deleted,
// and reports the deleted ones.
func (s *sourceReader) skipTo(ctx context.Context, seq uint64) error {
	if seq == s.cursor.Seq {
		return nil
	}
	was, account := s.cursor.Seq, s.account
	if s.table != nil {
		account = s.skipChanges
	}
	if from := max(was, s.cursor.Floor); from < seq {
		if err := account(ctx, from, seq); err != nil {
			return err
		}
	}
	s.cursor.Seq, s.cursor.Index, s.cursor.Time = seq, 0, s.extent.Now
	// The extent may be older than what was skipped, and a mirror's times are another server's.
	if seq > s.extent.Last+1 || s.extent.Mirror != nil {
		s.cursor.Time = time.Time{}
	}
	return s.endLap(ctx, was)
}

// account counts what has been deleted from one sequence up to, but not including, another.
func (s *sourceReader) account(ctx context.Context, from, to uint64) error {
	update := s.freshen
	if unexplained := s.extent.Exclusive && to > s.lastAtCreation()+1 && (to > s.extent.Last+1 || to > max(from, s.extent.First)+s.extent.Holes); unexplained {
		update = s.refresh
	}
	if err := update(ctx); err != nil {
		return err
	}
	// Holes that the stream had when the join was created are not the join's loss.
	first, later := min(max(s.extent.First, from), to), min(max(s.lastAtCreation()+1, from), to)
	holes, err := s.countHoles(ctx, max(first, later), to)
	if err != nil {
		return err
	}
	deleted, unsure := first-from+holes, uint64(0)
	switch {
	case s.extent.Marks && !s.mayHaveExpired():
		return nil
	case !s.extent.Exclusive:
		unsure = deleted
	case s.extent.Porous != "":
		unsure = min(first, later) - from // those may have been among them
	}
	s.report(deleted-unsure, unsure, from, to)
	return nil
}

// lastAtCreation returns the stream's last sequence when the join was created, or zero if
// that no longer says anything.
func (s *sourceReader) lastAtCreation() uint64 {
	if s.cursor.CompareGeneration(shardlog.Cursor{}) > 0 {
		return 0
	}
	return s.origin.Last
}

// mayHaveExpired reports whether a message after the cursor can have outlived the stream's max_age.
func (s *sourceReader) mayHaveExpired() bool {
	return s.extent.MaxAge > 0 && !s.cursor.Time.IsZero() && s.extent.Now.Sub(s.cursor.Time) > s.extent.MaxAge
}

// countHoles leaves out those of a porous stream with other subjects, which say nothing.
func (s *sourceReader) countHoles(ctx context.Context, from, to uint64) (_ uint64, err error) {
	switch {
	case s.extent.Exclusive:
		return min(to-from, s.extent.Holes), nil
	case from == to || s.extent.Porous != "":
		return 0, nil
	}
	before := func(seq uint64) int {
		n, _ := slices.BinarySearch(s.holes, seq)
		return n
	}
	if uint64(len(s.holes)-before(s.extent.First)) < s.extent.Holes { // there are new ones
		s.holes, err = s.stream.Holes(ctx)
	}
	return uint64(before(to) - before(from)), err
}

func (s *sourceReader) report(missed, unsure, from, to uint64) {
	if missed+unsure == 0 {
		return
	}
	s.cursor.Missed, s.cursor.Unsure, s.tellAll = s.cursor.Missed+missed, s.cursor.Unsure+unsure, true
	logger := s.logger.With("source", s.source, "stream", s.origin.Stream, "from_seq", from, "to_seq", to-1)
	if missed > 0 {
		logger.Error("messages were deleted from the stream before the router read them, and their records are lost", "messages", missed)
	}
	if unsure > 0 {
		logger.Warn("messages were deleted from the stream before the router read them, and it cannot tell whether they were this source's", "messages", unsure)
	}
}

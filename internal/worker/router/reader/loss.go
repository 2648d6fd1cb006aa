package reader

import (
	"context"
	"slices"
)

// A deleted message leaves no subject behind. So the message counts as missed only in a stream
// that holds nothing but the input. In any other stream it counts as unsure.

// countDeleted adds to the cursor's loss counts the messages that were deleted unread, among the sequences
// from from up to, but not including, to.
func (s *State) countDeleted(ctx context.Context, from, to uint64) error {
	update := s.refreshIfOld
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
		unsure = min(first, later) - from // these may have been old holes, which are no loss
	}
	s.reportLoss(deleted-unsure, unsure, from, to)
	return nil
}

// mayHaveExpired reports whether a message after the cursor can have outlived the stream's max_age.
func (s *State) mayHaveExpired() bool {
	return s.extent.MaxAge > 0 && !s.Cursor.Time.IsZero() && s.extent.Now.Sub(s.Cursor.Time) > s.extent.MaxAge
}

// countHoles counts the holes in a range: deleted sequences that lie between remaining messages. It returns
// zero for a stream that also has other subjects and routinely gets holes, because there a hole is no sign
// that the input lost a message.
func (s *State) countHoles(ctx context.Context, from, to uint64) (_ uint64, err error) {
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

// reportLoss counts and logs messages that are lost for sure, and messages that may not have been the input's.
func (s *State) reportLoss(missed, unsure, from, to uint64) {
	if missed+unsure == 0 {
		return
	}
	s.Cursor.Missed, s.Cursor.Unsure, s.tellAll = s.Cursor.Missed+missed, s.Cursor.Unsure+unsure, true
	logger := s.logger.With("source", s.Input, "stream", s.Origin.Stream, "from_seq", from, "to_seq", to-1)
	if missed > 0 {
		logger.Error("messages were deleted from the stream before the router read them, and their records are lost", "messages", missed)
	}
	if unsure > 0 {
		logger.Warn("messages were deleted from the stream before the router read them, and it cannot tell whether they were this source's", "messages", unsure)
	}
}

package router

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is when a table's changes go ahead of their time.
//
// Its load goes before any record. After that a change takes its turn, unless the stream
// has lost some: a key that was overwritten would be missing until its next change came
// up. So the reader's time stops before the loss, and it reads the stream to its end.

// mostLaps is how often the end is looked up again because more was lost on the way
// there. Each lap is shorter than the last, but with a hot key there is always another.
const mostLaps = 8

// table is what a sourceReader has besides, if it reads a table.
type table struct {
	*spec.Table

	reached time.Time // no unread change, nor lost one, was stored before it
	lost    bool      // changes were, in this lap
	laps    int
	// unwatched is the stream's last sequence when the pass began.
	unwatched uint64
	told      time.Time // the latest that a shard had been sent by then
	stale     bool      // the shards may hold entries that the bucket does not

	// changed has the subjects that have changed in this lap, and afterGap says that the
	// head's key may have lost versions. Both are for a history.
	changed  map[string]bool
	afterGap bool

	census *census // nil unless it reads a bucket
}

// seekTable is the part of seek that is about tables.
func (s *sourceReader) seekTable() {
	s.cursor.Loaded = max(s.cursor.Loaded, s.lastAtCreation())
	*s.table = table{Table: s.table.Table, told: s.table.told, census: s.table.census, unwatched: s.extent.Last}
	// An earlier pass may have met a loss in the lap that it did not finish.
	if next := max(s.cursor.Seq, s.cursor.Floor); next > s.origin.Start && next <= max(s.cursor.Loaded, s.cursor.Until) {
		s.table.lost = s.extent.Holes > 0 || s.extent.First > s.origin.Start
	}
}

func (s *sourceReader) loading() bool { return s.table != nil && s.cursor.Seq <= s.cursor.Loaded }

// readsAhead reports whether the change at the cursor goes ahead of its time.
func (s *sourceReader) readsAhead() bool { return s.table != nil && s.cursor.Seq <= s.aheadUpTo() }

// aheadUpTo returns the last sequence that goes ahead of its time, or zero.
func (s *sourceReader) aheadUpTo() uint64 {
	if s.table == nil {
		return 0
	}
	return max(s.cursor.Loaded, s.cursor.Until, s.lastAtCreation())
}

// reach notes a time that no unread message was stored before.
func (s *sourceReader) reach(t time.Time) {
	if !s.readsAhead() {
		s.clear = t
	}
}

// skipChanges is account for a table. It is called before the cursor moves.
func (s *sourceReader) skipChanges(ctx context.Context, from, to uint64) error {
	t, ahead := s.table, s.readsAhead()
	lost, err := s.lostChanges(ctx, from, to)
	switch {
	case err != nil || !lost:
		return err
	case !ahead && s.mayLackDeletes(from):
		return s.distrust()
	case ahead:
		t.lost = true
		return nil
	}
	if t.reached.After(s.clear) {
		s.clear = t.reached
	}
	t.laps = 0
	return s.beginLap(ctx)
}

// lostChanges reports whether there were changes between two sequences. It counts those
// that no later one makes up for.
func (s *sourceReader) lostChanges(ctx context.Context, from, to uint64) (bool, error) {
	switch {
	case s.table.Bucket != "":
		return true, s.accountForBucket(ctx, from, to)
	case s.extent.History == 0:
		before := s.cursor
		err := s.account(ctx, from, to)
		return s.cursor.Missed > before.Missed || s.cursor.Unsure > before.Unsure, err
	}
	if err := s.freshen(ctx); err != nil {
		return false, err
	}
	if first := min(s.extent.First, to); first > from && s.mayHaveExpired() {
		s.report(0, first-from, from, to)
	}
	return s.extent.Exclusive || s.extent.Holes > 0 || s.extent.First > from, nil
}

func (s *sourceReader) beginLap(ctx context.Context) error {
	if err := s.refresh(ctx); err != nil {
		return err
	}
	s.cursor.Until, s.table.lost, s.table.changed = s.extent.Last, false, nil
	s.table.laps++
	return nil
}

// endLap is called whenever a table's cursor has moved on from a sequence.
func (s *sourceReader) endLap(ctx context.Context, from uint64) error {
	t := s.table
	if t != nil && from <= s.cursor.Loaded && !s.loading() {
		s.tellAll = true // or the next router would read the load again for a shard that had none of it
	}
	if t == nil || s.upstream != nil || s.readsAhead() || from > max(s.cursor.Loaded, s.cursor.Until) {
		return nil
	}
	if t.lost && t.laps < mostLaps {
		return s.beginLap(ctx)
	}
	return nil
}

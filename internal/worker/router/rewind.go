package router

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// This is how the router finds its place in a stream that has gone back.
//
// A stream that is restored, made anew or has lost its end uses sequences again, but with
// later stamps. So a cursor that is past a message newer than its own stamp goes back to
// that message. Each shard's cursor is placed by itself, and placing it twice changes
// nothing, so a router may stop at any step. Floors cannot be placed like that, so the
// cursors go on in a new generation, and floors of an earlier one are ignored.
//
// A stream that is only shorter moves no cursor. A mirror will copy the same messages
// again, and any other stream shows where to go on with its next message.

// checkPeriod is the least time between checks of a cursor whose stream has nothing for it.
const checkPeriod = 250 * time.Millisecond

// rewindWatch is what a reader has to notice, during a pass, that its stream has gone back.
type rewindWatch struct {
	furthest shardlog.Cursor // of any shard, when the pass began
	found    signal          // by the pump
	skipped  *shardlog.Entry // a message that has shown it

	// The cursor was last checked at this time, when the stream had this last stamp.
	checked, lastStamp time.Time
}

// firstSkipped returns the first message that a cursor skips, or nil.
func (s *sourceReader) firstSkipped(ctx context.Context, c shardlog.Cursor) (*shardlog.Entry, error) {
	if c.ReadUpTo().IsZero() {
		return nil, nil
	}
	e, err := s.stream.After(ctx, c.ReadUpTo())
	switch {
	case err == nil && c.Skips(&e):
		return &e, nil
	case errors.Is(err, natsx.ErrNotFound):
		return nil, nil
	}
	return nil, err
}

// checkCursor returns errNewPass if the reader's cursor skips a message.
func (s *sourceReader) checkCursor(ctx context.Context) (err error) {
	s.rewinds.checked, s.rewinds.lastStamp = time.Now(), s.extent.LastStamp
	if s.rewinds.skipped, err = s.firstSkipped(ctx, s.cursor); s.rewinds.skipped != nil {
		return errNewPass
	}
	return err
}

// watchForRewind is checkCursor, where the extent gives cause for it. To leave a check out
// only delays it, since no message is taken from a stream that may be another without one.
func (s *sourceReader) watchForRewind(ctx context.Context) error {
	switch w := &s.rewinds; {
	case s.endsEarly(s.cursor) || s.cursor.Before(w.furthest) && s.endsEarly(w.furthest):
		return errNewPass
	case !s.extent.LastStamp.After(s.cursor.ReadUpTo()) || s.extent.LastStamp.Equal(w.lastStamp):
		return nil
	case s.extent.Last+1 >= s.cursor.Seq && time.Since(w.checked) < checkPeriod:
		return nil // as in a busy stream with other subjects
	}
	return s.checkCursor(ctx)
}

// endsEarly reports whether the stream has lost messages at its end that a cursor has
// read or is to load, and that is not known yet.
func (s *sourceReader) endsEarly(c shardlog.Cursor) bool {
	known := !s.readsBucket() && s.cursor.Rewound.After(c.ReadUpTo())
	return s.extent.Last < s.aheadUpTo() || s.extent.Last+1 < firstUntouched(c) && !known
}

// checkPumps returns errNewPass if one has found that its stream has gone back.
func (r *router) checkPumps() error {
	if slices.ContainsFunc(r.readers, func(s *sourceReader) bool { return len(s.rewinds.found) > 0 }) {
		return errNewPass
	}
	return nil
}

// placeCursors holds every shard's cursors against their streams as those are now.
func (r *router) placeCursors(ctx context.Context) error {
	for _, s := range r.readers {
		err := s.refresh(ctx)
		if err == nil && s.upstream != nil {
			err = r.awaitRowsPlaced(ctx, s)
		} else if err == nil {
			err = s.placeCursors(ctx, r.outlets)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sourceReader) placeCursors(ctx context.Context, outlets []*outlet) error {
	cursors := s.cursorsIn(outlets)
	skipped, err := s.firstSkippedByEach(ctx, cursors)
	if err != nil {
		return err
	}
	rewound, firstNew, now := false, natsx.Forever, s.extent.Now
	for i, c := range cursors {
		if c.CompareGeneration(s.cursor) == 0 && (skipped[i] > 0 || s.endsEarly(c)) {
			rewound = true
		}
		if !now.After(c.ReadUpTo()) { // a mirror's stamps are by another clock
			now = c.ReadUpTo().Add(time.Nanosecond)
		}
		if cursors[i] = s.stamped(c); skipped[i] > 0 {
			cursors[i].Seq, cursors[i].Index, firstNew = skipped[i], 0, min(firstNew, skipped[i])
		}
	}
	if rewound {
		s.rewind(firstNew, now)
	}
	if s.readsBucket() {
		return nil // a shard that is in an earlier generation starts the load afresh
	}
	for i, o := range outlets {
		o.writer.Cursors[s.name] = moved(s.cursor, cursors[i])
	}
	return nil
}

// firstSkippedByEach returns the sequence of the first message that each cursor skips, or zero.
func (s *sourceReader) firstSkippedByEach(ctx context.Context, cursors []shardlog.Cursor) ([]uint64, error) {
	found := map[shardlog.Cursor]*shardlog.Entry{} // by place, since most shards are at the same
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, c := range cursors {
		place := moved(shardlog.Cursor{}, c)
		if found[place] != nil {
			continue
		}
		first := new(shardlog.Entry)
		if found[place] = first; s.rewinds.skipped != nil && c.Skips(s.rewinds.skipped) {
			*first = *s.rewinds.skipped // a search by time misses it where stamps are out of order
		}
		group.Go(func() error {
			e, err := s.firstSkipped(ctx, place)
			if e != nil && (first.Seq == 0 || e.Seq < first.Seq) {
				*first = *e
			}
			return err
		})
	}
	err := group.Wait()
	seqs := make([]uint64, len(cursors))
	for i, c := range cursors {
		seqs[i] = found[moved(shardlog.Cursor{}, c)].Seq
	}
	return seqs, err
}

// stamped gives a stamp to a cursor that has read nothing, or is of an earlier version, where one is known.
func (s *sourceReader) stamped(c shardlog.Cursor) shardlog.Cursor {
	switch short := s.extent.Last+1 < c.Seq; {
	case c.Stamp != 0 || c.Index > 0:
	case !c.Time.IsZero():
		c.Stamp = c.Time.UnixNano()
	case c.Seq <= s.extent.Last || short && s.extent.Mirror != nil:
	case s.extent.LastStamp.IsZero():
		c.Stamp = 1
	default:
		c.Stamp = s.extent.LastStamp.UnixNano()
	}
	return c
}

// rewind begins the next generation, for a stream whose messages are new from a sequence on.
func (s *sourceReader) rewind(firstNew uint64, now time.Time) {
	s.cursor.Rewound, s.tellAll = now.UTC(), true
	s.logger.Warn("the stream has gone back, as after a restore: what it has lost for good, and the router had not read, is lost to the join",
		"source", s.source, "stream", s.origin.Stream, "last_seq", s.extent.Last)
	if s.readsBucket() {
		s.table.stale = true
		return
	}
	next, lastOld := s.cursor, min(s.extent.Last, firstNew-1)
	next.Rewinds++
	next.Floor, next.V1Before = min(next.Floor, firstNew), min(next.V1Before, firstNew)
	if s.table != nil {
		next.Loaded, next.Until = min(max(next.Loaded, s.lastAtCreation()), lastOld), min(next.Until, lastOld)
	}
	s.beginGeneration(next)
}

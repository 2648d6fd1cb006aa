package reader

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// This file handles a stream that has gone back: it was restored, was recreated, or lost its last messages.
// Such a stream reuses sequences, but with later stamps (stored times). So if a message before a cursor is
// newer than the cursor's stamp, the cursor moves back to that message.
//
// Each shard's cursor is corrected separately, and correcting it twice changes nothing, so a router may stop
// at any step. A cursor's Floor cannot be corrected in that way. So the cursors begin a new generation, and
// the floors of earlier generations are ignored.
//
// If the stream is merely shorter, with no new messages yet, no cursor moves. A mirror will copy the same
// messages again, and in any other stream the next message will show where to go on.

// Parallel is the most requests that the router has open at once.
const Parallel = 128

// CheckPeriod is the least time between checks of a cursor whose stream has nothing for it.
const CheckPeriod = 250 * time.Millisecond

// rewindWatch is what a reader has to notice, during a pass, that its stream has gone back.
type rewindWatch struct {
	furthest shardlog.Cursor // of any shard, when the pass began
	found    Signal          // raised by the goroutine that fetches ahead
	skipped  *shardlog.Entry // a message that proved that the stream has gone back

	// The cursor was last checked at this time, when the stream had this last stamp.
	checked, lastStamp time.Time
}

// firstSkipped returns the first message that c would wrongly skip, or nil. Such a message is before c by its
// sequence, but was stored later than anything that c has read.
func firstSkipped(ctx context.Context, stream Source, c shardlog.Cursor) (*shardlog.Entry, error) {
	if c.ReadUpTo().IsZero() {
		return nil, nil
	}
	e, err := stream.After(ctx, c.ReadUpTo())
	switch {
	case err == nil && c.Skips(&e):
		return &e, nil
	case errors.Is(err, natsx.ErrNotFound):
		return nil, nil
	}
	return nil, err
}

// checkCursor returns ErrNewPass if the reader's cursor skips a message.
func (s *State) checkCursor(ctx context.Context) (err error) {
	s.rewinds.checked, s.rewinds.lastStamp = time.Now(), s.extent.LastStamp
	if s.rewinds.skipped, err = firstSkipped(ctx, s.stream, s.Cursor); s.rewinds.skipped != nil {
		return ErrNewPass
	}
	return err
}

// watchForRewind returns ErrNewPass if the stream has gone back. It asks the server, through checkCursor, only
// when the stream's last known state suggests that. Skipping the request only delays the discovery, because
// the cursor is always checked before a message is taken from a stream that may have been replaced.
func (s *State) watchForRewind(ctx context.Context, endsEarly func(shardlog.Cursor) bool) error {
	switch w := &s.rewinds; {
	case endsEarly(s.Cursor) || s.Cursor.Before(w.furthest) && endsEarly(w.furthest):
		return ErrNewPass
	case !s.extent.LastStamp.After(s.Cursor.ReadUpTo()) || s.extent.LastStamp.Equal(w.lastStamp):
		return nil
	case s.extent.Last+1 >= s.Cursor.Seq && time.Since(w.checked) < CheckPeriod:
		return nil // as in a busy stream with other subjects
	}
	return s.checkCursor(ctx)
}

// FirstUntouched returns the sequence of the first message of which cursor c has read no record.
func FirstUntouched(c shardlog.Cursor) uint64 {
	if c.Index > 0 {
		return c.Seq + 1
	}
	return c.Seq
}

func (m *messageReader) checkExtent(ctx context.Context) error {
	return m.watchForRewind(ctx, m.endsEarly)
}

// endsEarly reports whether the stream now ends before the end of the current load or catch-up, or before a
// message that cursor c has read. The second case counts only until it has been reported.
func (m *messageReader) endsEarly(c shardlog.Cursor) bool {
	return m.extent.Last < m.aheadUpTo() || m.extent.Last+1 < FirstUntouched(c) && !m.Cursor.Rewound.After(c.ReadUpTo())
}

// Place implements [Kind].
func (m *messageReader) Place(ctx context.Context, cursors []shardlog.Cursor) ([]shardlog.Cursor, error) {
	found, err := m.findPlaces(ctx, cursors, m.endsEarly)
	if found.rewound {
		m.rewind(found.firstNew, found.at)
	}
	for i, c := range found.cursors {
		found.cursors[i] = moved(m.Cursor, c)
	}
	return found.cursors, err
}

// places is where the shards' cursors belong in a stream as it is now.
type places struct {
	cursors []shardlog.Cursor
	// rewound says that the stream has gone back. firstNew is then the first reused sequence, and at is a time
	// later than every message that had been read.
	rewound  bool
	firstNew uint64
	at       time.Time
}

func (m *messageReader) findPlaces(ctx context.Context, cursors []shardlog.Cursor, endsEarly func(shardlog.Cursor) bool) (places, error) {
	if err := m.refresh(ctx); err != nil {
		return places{}, err
	}
	skipped, err := m.firstSkippedByEach(ctx, cursors)
	if err != nil {
		return places{}, err
	}
	found := places{firstNew: natsx.Forever, at: m.extent.Now}
	for i, c := range cursors {
		if c.CompareGeneration(m.Cursor) == 0 && (skipped[i] > 0 || endsEarly(c)) {
			found.rewound = true
		}
		if !found.at.After(c.ReadUpTo()) { // a mirror's stamps are by another clock
			found.at = c.ReadUpTo().Add(time.Nanosecond)
		}
		if c = m.stamped(c); skipped[i] > 0 {
			c.Seq, c.Index, found.firstNew = skipped[i], 0, min(found.firstNew, skipped[i])
		}
		found.cursors = append(found.cursors, c)
	}
	return found, nil
}

// firstSkippedByEach returns the sequence of the first message that each cursor skips, or zero.
func (s *State) firstSkippedByEach(ctx context.Context, cursors []shardlog.Cursor) ([]uint64, error) {
	found := map[shardlog.Cursor]*shardlog.Entry{} // by place, since most shards are at the same
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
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
			e, err := firstSkipped(ctx, s.stream, place)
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

// stamped returns c with its Stamp filled in, if it has none and a value can be worked out. A cursor has no
// stamp if it has read nothing, or if an earlier version stored it.
func (s *State) stamped(c shardlog.Cursor) shardlog.Cursor {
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

func (s *State) reportRewind(now time.Time) {
	s.Cursor.Rewound, s.tellAll = now.UTC(), true
	s.logger.Warn("the stream has gone back, as after a restore: what it has lost for good, and the router had not read, is lost to the join",
		"source", s.Input, "stream", s.Origin.Stream, "last_seq", s.extent.Last)
}

// rewind reports that the stream has gone back, and begins the cursor's next generation. firstNew is the first
// sequence that the stream has reused.
func (s *State) rewind(firstNew uint64, now time.Time) {
	s.reportRewind(now)
	next, lastOld := s.Cursor, min(s.extent.Last, firstNew-1)
	next.Rewinds, next.Undecoded = next.Rewinds+1, next.Undecoded.Before(firstNew)
	next.Floor, next.V1Before = min(next.Floor, firstNew), min(next.V1Before, firstNew)
	if s.Table != nil {
		next.Loaded, next.Until = min(max(next.Loaded, s.lastAtCreation()), lastOld), min(next.Until, lastOld)
	}
	s.beginGeneration(next)
}

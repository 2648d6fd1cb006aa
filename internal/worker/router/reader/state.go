package reader

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/worker/router/copyclock"
)

// State is what every kind of reader has: which input it reads, and how far it has come.
type State struct {
	Input      string // the name of the source or table
	CursorName string // the input's name, with that of a further stream or the number of another join's shard
	Origin     bucket.Origin
	Table      *spec.Table   // nil for a source
	Decoder    *body.Decoder // nil for JSON

	Cursor shardlog.Cursor
	Head   *shardlog.Entry // the next message, once it has been fetched

	stream   Source
	logger   *slog.Logger
	incoming *queue // the messages after the head
	// completeTo is a time that no unread message was stored before.
	completeTo time.Time
	stored     shardlog.Cursor // the furthest that any bundle in the logs has recorded
	tellAll    bool            // every shard is to get the cursor with the next bundles

	extent    source.Extent
	refreshed time.Time // when extent was fetched
	holes     []uint64  // the stream's deleted sequences, as last listed
	rewinds   rewindWatch
	sourcing  copyclock.Sourcing
}

// Recall merges into the reader's state a cursor that is stored in one shard's log: its loss counts, its
// generation and how far it had come. It does not move the reader's own position within a generation.
func (s *State) Recall(told shardlog.Cursor) {
	s.Cursor.KeepLosses(told)
	if order := told.CompareGeneration(s.Cursor); order < 0 {
		return
	} else if order > 0 {
		s.beginGeneration(shardlog.Cursor{Load: told.Load, Rewinds: told.Rewinds})
	}
	s.Cursor.Loaded, s.Cursor.Until = max(s.Cursor.Loaded, told.Loaded), max(s.Cursor.Until, told.Until)
	s.Cursor.Terms, s.Cursor.Life = cmp.Or(s.Cursor.Terms, told.Terms), shorterLife(s.Cursor.Life, told.Life)
	if told.Seq > s.stored.Seq {
		s.Cursor.Keys, s.Cursor.Revisions = told.Keys, told.Revisions
	}
	if told.Undecoded.End() > s.Cursor.Undecoded.End() {
		s.Cursor.Undecoded = told.Undecoded
	}
	s.stored.Seq, s.stored.Floor = max(s.stored.Seq, told.Seq), max(s.stored.Floor, told.Floor)
	s.Cursor.Floor = s.stored.Floor
	s.Cursor.V1Before, s.stored.Row = max(s.Cursor.V1Before, told.V1Before), max(s.stored.Row, told.Row)
}

// IsPastAll reports whether the cursor is at a later message than every shard's was when the pass began. No
// shard has the record at the cursor then.
func (s *State) IsPastAll() bool {
	c, furthest := &s.Cursor, &s.rewinds.furthest
	return c.Seq > furthest.Seq && c.Load == furthest.Load && c.Rewinds == furthest.Rewinds
}

// TellAll asks for the reader's cursor to be sent to every shard with the next bundles. Call it after counting
// a loss or a body that cannot be decoded, or the next router would count the same fault again.
func (s *State) TellAll() { s.tellAll = true }

// hasNews reports whether the reader has advanced beyond every cursor stored in the shards' logs.
func (s *State) hasNews() bool {
	return s.Cursor.Seq > s.stored.Seq || s.Cursor.Floor > s.stored.Floor || s.Cursor.Row > s.stored.Row
}

// beginGeneration replaces the cursor after its stream has gone back or its bucket is to be loaded again, when
// old and new sequences can no longer be compared. Only the record of losses carries over.
func (s *State) beginGeneration(cursor shardlog.Cursor) {
	cursor.KeepLosses(s.Cursor)
	s.Cursor, s.stored, s.holes = cursor, shardlog.Cursor{}, nil
}

// moved returns a copy of cursor c that has the position of cursor to, but keeps its own counts.
func moved(c, to shardlog.Cursor) shardlog.Cursor {
	c.Seq, c.Line, c.Index, c.Stamp, c.Time = to.Seq, to.Line, to.Index, to.Stamp, to.Time
	c.LastRow = to.LastRow
	return c
}

// refresh fetches the stream's extent: its first and last sequences, its counts and its limits.
func (s *State) refresh(ctx context.Context) error {
	extent, err := s.stream.Extent(ctx)
	if err = cmp.Or(err, extent.Unreadable); err != nil {
		return err
	}
	if extent.Unfed != nil && s.extent.Unfed == nil {
		s.logger.Error("a source gets no new records", "source", s.Input, "error", extent.Unfed)
	}
	s.extent, s.refreshed = extent, time.Now()
	return nil
}

// refreshIfOld calls refresh, unless the extent is under 100 ms old. It is called at each gap in the
// sequences, and a stream with other subjects has too many gaps to make a request for each.
func (s *State) refreshIfOld(ctx context.Context) error {
	if time.Since(s.refreshed) < 100*time.Millisecond {
		return nil
	}
	return s.refresh(ctx)
}

// lastAtCreation returns the stream's last sequence when the join was created, or zero if
// the stream has since gone back or been loaded again.
func (s *State) lastAtCreation() uint64 {
	if s.Cursor.CompareGeneration(shardlog.Cursor{}) > 0 {
		return 0
	}
	return s.Origin.Last
}

// loading reports whether the cursor is within a table's load: the changes that go before any record.
func (s *State) loading() bool { return s.Table != nil && s.Cursor.Seq <= s.Cursor.Loaded }

// noteLoadEnd has the cursor sent to every shard if it has just passed the end of a table's load. from is the
// sequence that the cursor was at before it moved.
func (s *State) noteLoadEnd(from uint64) {
	if s.Table != nil && from <= s.Cursor.Loaded && !s.loading() {
		s.tellAll = true // or the next router would read the load again for a shard that had none of it
	}
}

// readsAhead reports whether the cursor is within a table's load or catch-up. Those changes are routed at
// once, ahead of other inputs' messages that were stored earlier.
func (s *State) readsAhead() bool { return s.Table != nil && s.Cursor.Seq <= s.aheadUpTo() }

// aheadUpTo returns the last sequence of a table's load or catch-up. It returns zero for a source.
func (s *State) aheadUpTo() uint64 {
	if s.Table == nil {
		return 0
	}
	return max(s.Cursor.Loaded, s.Cursor.Until, s.lastAtCreation())
}

// isUnread reports whether a fetched message is at or after the cursor: a probe may have brought
// it already. It returns ErrNewPass if the message shows that the stream has gone back.
func (s *State) isUnread(e *shardlog.Entry) (bool, error) {
	if s.Cursor.Skips(e) || s.rewinds.furthest.Skips(e) {
		s.rewinds.skipped = e
		return false, ErrNewPass
	}
	return e.Seq >= s.Cursor.Seq, nil
}

// offerIncoming offers the messages that have been fetched ahead, until one is the head.
func (s *State) offerIncoming(ctx context.Context, kind Kind) error {
	for s.Head == nil && s.incoming.ready() {
		if err := kind.offer(ctx, s.incoming.pop()); err != nil {
			return err
		}
	}
	return nil
}

// follower returns a function for another goroutine, which delivers the messages from the
// cursor on until ctx ends. It stops early, and raises news, if the stream has gone back.
func (s *State) follower(ctx context.Context, to deliver, news Signal) func() error {
	at, rewound := s.Cursor, s.rewinds.found
	return func() error {
		for e, err := range s.stream.Follow(ctx, at.Seq) {
			switch {
			case err == nil:
				at = shardlog.Cursor{Seq: e.Seq + 1, Stamp: max(at.Stamp, e.Stamp.UnixNano())}
				err = to(e)
			case errors.Is(err, natsx.ErrResumed):
				if e, err = firstSkipped(ctx, s.stream, at); e != nil {
					rewound.Raise()
					news.Raise()
					return nil
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

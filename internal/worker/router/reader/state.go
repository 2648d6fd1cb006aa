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
	CursorName string // the input's name, with a shard's number if the input is another join
	Origin     bucket.Origin
	Table      *spec.Table   // nil for a source
	Decoder    *body.Decoder // nil for JSON

	Cursor shardlog.Cursor
	Head   *shardlog.Entry // the next message, once it has been fetched

	stream   Source
	logger   *slog.Logger
	incoming chan shardlog.Entry // the messages after the head
	// completeTo is a time that no unread message was stored before.
	completeTo time.Time
	stored     shardlog.Cursor // the most that any stored bundle says
	tellAll    bool            // every shard is to get the cursor with the next bundles

	extent    source.Extent
	refreshed time.Time // when extent was fetched
	holes     []uint64  // the stream's deleted sequences, as last listed
	rewinds   rewindWatch
	sourcing  copyclock.Sourcing
}

// Recall takes in the cursor that one shard was last sent.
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
	s.stored.Seq, s.stored.Floor = max(s.stored.Seq, told.Seq), max(s.stored.Floor, told.Floor)
	s.Cursor.Floor = s.stored.Floor
	s.Cursor.V1Before, s.stored.Row = max(s.Cursor.V1Before, told.V1Before), max(s.stored.Row, told.Row)
}

// TellAll has every shard sent the cursor with the next bundles. That is needed after a loss
// or a body that cannot be decoded, or the next router would count it again.
func (s *State) TellAll() { s.tellAll = true }

// hasNews reports whether the cursor says more than any stored bundle does.
func (s *State) hasNews() bool {
	return s.Cursor.Seq > s.stored.Seq || s.Cursor.Floor > s.stored.Floor || s.Cursor.Row > s.stored.Row
}

// beginGeneration replaces the cursor with one whose sequences have another meaning.
func (s *State) beginGeneration(cursor shardlog.Cursor) {
	cursor.KeepLosses(s.Cursor)
	s.Cursor, s.stored, s.holes = cursor, shardlog.Cursor{}, nil
}

// moved returns the cursor c, with its counts, at the place of the cursor to.
func moved(c, to shardlog.Cursor) shardlog.Cursor {
	c.Seq, c.Line, c.Index, c.Stamp, c.Time = to.Seq, to.Line, to.Index, to.Stamp, to.Time
	c.LastRow = to.LastRow
	return c
}

// refresh fetches the stream's extent.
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

// refreshIfOld is for each gap in the sequences. A stream with other subjects has too many gaps for a request each.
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

// noteLoadEnd is called when the cursor has moved on from a sequence.
func (s *State) noteLoadEnd(from uint64) {
	if s.Table != nil && from <= s.Cursor.Loaded && !s.loading() {
		s.tellAll = true // or the next router would read the load again for a shard that had none of it
	}
}

// readsAhead reports whether the cursor is at a table's change that goes ahead of its time.
func (s *State) readsAhead() bool { return s.Table != nil && s.Cursor.Seq <= s.aheadUpTo() }

// aheadUpTo returns the last sequence that goes ahead of its time, or zero.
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
	for s.Head == nil && len(s.incoming) > 0 {
		if err := kind.offer(ctx, new(<-s.incoming)); err != nil {
			return err
		}
	}
	return nil
}

// deliver passes a fetched message on.
type deliver func(*shardlog.Entry) error

// into delivers to a queue, and raises a signal for each message.
func into(ctx context.Context, queue chan<- shardlog.Entry, arrived Signal) deliver {
	return func(e *shardlog.Entry) error {
		select {
		case queue <- *e:
			arrived.Raise()
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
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

package router

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record/body"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// sourceReader reads one source from the user's stream.
type sourceReader struct {
	stream  Source
	logger  *slog.Logger
	source  string // the input's name
	name    string // its cursor's
	origin  bucket.Origin
	decoder *body.Decoder // nil for JSON

	cursor   shardlog.Cursor
	noted    shardlog.Cursor // the most that any stored bundle says
	incoming chan shardlog.Entry
	head     *shardlog.Entry // the next message, once it is at hand
	// clear is a time that no unread message was stored before.
	clear time.Time

	extent  source.Extent
	fetched time.Time // when extent was
	holes   []uint64  // as last listed
	tellAll bool      // every shard is to get the cursor with the next bundles
	mirror  mirrorClock
	sourced sourcedClock
	rewinds rewindWatch
	// timeLimit, unless it is nil, is the latest time that a record may give its log.
	timeLimit *time.Time

	upstream *upstream // nil unless it reads another join's rows
	table    *table    // nil for a source
}

// recall takes in what one shard was last told.
func (s *sourceReader) recall(told shardlog.Cursor) {
	s.cursor.KeepLosses(told)
	if order := told.CompareGeneration(s.cursor); order < 0 {
		return
	} else if order > 0 {
		s.beginGeneration(shardlog.Cursor{Load: told.Load, Rewinds: told.Rewinds})
	}
	s.cursor.Loaded, s.cursor.Until = max(s.cursor.Loaded, told.Loaded), max(s.cursor.Until, told.Until)
	s.cursor.Terms = cmp.Or(s.cursor.Terms, told.Terms)
	if s.noteLife(told.Life); told.Seq > s.noted.Seq {
		s.cursor.Keys, s.cursor.Revisions = told.Keys, told.Revisions
	}
	s.noted.Seq, s.noted.Floor = max(s.noted.Seq, told.Seq), max(s.noted.Floor, told.Floor)
	s.cursor.Floor = s.noted.Floor
	s.cursor.V1Before, s.noted.Row = max(s.cursor.V1Before, told.V1Before), max(s.noted.Row, told.Row)
}

// beginGeneration replaces the cursor with one whose sequences have another meaning.
func (s *sourceReader) beginGeneration(cursor shardlog.Cursor) {
	cursor.KeepLosses(s.cursor)
	s.cursor, s.noted, s.holes = cursor, shardlog.Cursor{}, nil
}

// moved returns a cursor at the place of another.
func moved(c, to shardlog.Cursor) shardlog.Cursor {
	c.Seq, c.Line, c.Index, c.Stamp, c.Time = to.Seq, to.Line, to.Index, to.Stamp, to.Time
	c.LastRow = to.LastRow
	return c
}

// seek starts the reader afresh at a place, and keeps its counts.
func (s *sourceReader) seek(ctx context.Context, to shardlog.Cursor) error {
	s.cursor = moved(s.cursor, to)
	if s.upstream != nil {
		s.seekRow(to)
	}
	s.incoming, s.head, s.clear, s.mirror = make(chan shardlog.Entry, 16), nil, time.Time{}, mirrorClock{}
	if err := s.refresh(ctx); err != nil || s.table == nil {
		return err
	}
	s.seekTable()
	return nil
}

// startPump fetches messages ahead until ctx ends, signalling each arrival.
func (s *sourceReader) startPump(ctx context.Context, group *errgroup.Group, arrived signal) {
	into := func(queue chan<- shardlog.Entry, told signal) func(*shardlog.Entry) error {
		return func(e *shardlog.Entry) error {
			select {
			case queue <- *e:
				told.raise()
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	start, pass := s.cursor, into(s.incoming, arrived)
	if s.readsBucket() {
		s.startSurveyor(ctx, group, arrived)
	}
	if s.keepsLatest() {
		changes, passOn := make(chan shardlog.Entry, cap(s.incoming)), pass
		group.Go(func() error { return passLatest(ctx, changes, passOn) })
		pass = into(changes, nil)
	}
	group.Go(func() error { return s.pump(ctx, start, pass, arrived) })
}

// pump passes on the messages from a place on. It stops early if the stream has gone back.
func (s *sourceReader) pump(ctx context.Context, at shardlog.Cursor, pass func(*shardlog.Entry) error, news signal) error {
	for e, err := range s.stream.Follow(ctx, at.Seq) {
		switch {
		case err == nil:
			at = shardlog.Cursor{Seq: e.Seq + 1, Stamp: max(at.Stamp, e.Stamp.UnixNano())}
			err = pass(e)
		case errors.Is(err, natsx.ErrResumed):
			if e, err = s.firstSkipped(ctx, at); e != nil {
				s.rewinds.found.raise()
				news.raise()
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fill takes the next message as the head, if it has arrived.
func (s *sourceReader) fill(ctx context.Context) error {
	if s.upstream != nil {
		if err := s.fillRows(ctx); err != nil {
			return err
		}
	}
	for s.head == nil && len(s.incoming) > 0 {
		if err := s.offer(ctx, new(<-s.incoming)); err != nil {
			return err
		}
	}
	return nil
}

// behind reports whether the stream is known to go on past the cursor.
func (s *sourceReader) behind() bool {
	if u := s.upstream; u != nil {
		return !u.drained && u.committed >= max(s.cursor.Row, 1)
	}
	return s.extent.Last >= s.cursor.Seq
}

// await waits a moment for a message that is likely to be on its way, which is
// cheaper than a probe, and reports whether it came.
func (s *sourceReader) await(ctx context.Context) (came bool, err error) {
	if !s.behind() || !s.followed() {
		return false, nil
	}
	patience := pace
	if s.upstream == nil && s.extent.Exclusive && s.extent.Holes == 0 {
		patience = roundTime // it is all but certain, and a probe would queue behind it
	}
	select {
	case e := <-s.incoming:
		return true, s.offer(ctx, &e)
	case <-time.After(patience):
		return false, nil
	}
}

func (s *sourceReader) offer(ctx context.Context, e *shardlog.Entry) error {
	if s.cursor.Skips(e) || s.rewinds.furthest.Skips(e) {
		s.rewinds.skipped = e
		return errNewPass
	}
	if e.Seq < s.cursor.Seq {
		return nil // a probe has brought it already
	}
	if s.upstream != nil {
		return s.offerRows(ctx, e)
	}
	if err := s.skipTo(ctx, e.Seq); err != nil {
		return err
	}
	s.head, s.cursor.Stamp = e, max(s.cursor.Stamp, e.Stamp.UnixNano())
	s.reach(e.Stamp)
	if s.readsBucket() {
		return s.noteChange(ctx)
	}
	return nil
}

// probe asks the stream's leader for the next message. If there is none, the
// source is known to be complete up to now, or a mirror as far as it has copied.
func (s *sourceReader) probe(ctx context.Context) (err error) {
	if s.upstream != nil {
		return s.probeRows(ctx)
	}
	if err := s.refresh(ctx); err != nil {
		return err
	}
	if err := s.fill(ctx); err != nil || s.head != nil {
		return err
	}
	if err := s.watchForRewind(ctx); err != nil {
		return err
	}
	if s.readsBucket() && s.lacksKeys() {
		return s.distrust()
	}
	drained := s.extent // skipping may fetch a later one
	if s.behind() {
		next, err := s.stream.Next(ctx, s.cursor.Seq)
		if err == nil {
			if err := s.checkCursor(ctx); err != nil {
				return err
			}
			return s.offer(ctx, &next)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return err
		}
		if s.mendsByReload() && !s.readsAhead() && s.cursor.Floor <= drained.Last {
			s.reportExpired(max(s.cursor.Seq, s.cursor.Floor), drained.Last+1)
			return s.distrust() // nothing comes after what is gone, so it was not overwritten
		}
		if err := s.skipTo(ctx, drained.Last+1); err != nil {
			return err
		}
	}
	s.noteKeys()
	complete := drained.Now
	if drained.Mirror != nil {
		complete, err = s.mirror.read(ctx, s.stream, &drained)
	}
	s.reach(complete)
	return err
}

func (s *sourceReader) refresh(ctx context.Context) error {
	extent, err := s.stream.Extent(ctx)
	if err = cmp.Or(err, extent.Unreadable); err != nil {
		return err
	}
	if extent.Unfed != nil && s.extent.Unfed == nil {
		s.logger.Error("a source gets no new records", "source", s.source, "error", extent.Unfed)
	}
	s.extent, s.fetched = extent, time.Now()
	return nil
}

// freshen is refresh, but not for every gap: that would slow down the reading of a stream with other subjects.
func (s *sourceReader) freshen(ctx context.Context) error {
	if time.Since(s.fetched) < 100*time.Millisecond {
		return nil
	}
	return s.refresh(ctx)
}

// take moves the cursor past the head.
func (s *sourceReader) take(ctx context.Context) error {
	from := s.cursor.Seq
	if s.upstream != nil {
		s.takeRow()
		return s.endLap(ctx, from)
	}
	if s.table != nil {
		s.table.reached = s.head.Stamp
	}
	if s.head.Stamp.After(s.cursor.Time) {
		s.cursor.Time = s.head.Stamp.UTC()
	}
	s.mirror.copied(s.head.Seq, s.head.Stamp)
	s.cursor.Seq, s.cursor.Index, s.head = s.head.Seq+1, 0, nil
	s.noteKeys()
	return s.endLap(ctx, from)
}

package router

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// sourceReader reads one source from the user's stream.
type sourceReader struct {
	stream Source
	logger *slog.Logger
	source string
	origin bucket.Origin

	cursor   shardlog.Cursor
	incoming chan shardlog.Entry
	head     *shardlog.Entry // the next message, once it is at hand
	// clear is a time that no unread message was stored before.
	clear time.Time

	extent  store.Extent
	fetched time.Time // when extent was
}

// pump fetches messages ahead until ctx ends, signalling each arrival.
func (s *sourceReader) pump(ctx context.Context, from uint64, arrived chan<- struct{}) error {
	for e, err := range s.stream.Follow(ctx, from) {
		if err != nil {
			return err
		}
		select {
		case s.incoming <- *e:
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case arrived <- struct{}{}:
		default:
		}
	}
	return nil
}

// fill takes the next message as the head, if it has arrived.
func (s *sourceReader) fill(ctx context.Context) error {
	for s.head == nil && len(s.incoming) > 0 {
		if err := s.offer(ctx, new(<-s.incoming)); err != nil {
			return err
		}
	}
	return nil
}

// behind reports whether the stream is known to go on past the cursor.
func (s *sourceReader) behind() bool { return s.extent.Last >= s.cursor.Seq }

// await waits a moment for a message that is likely to be on its way, which is
// cheaper than a probe, and reports whether it came.
func (s *sourceReader) await(ctx context.Context) (came bool, err error) {
	if !s.behind() {
		return false, nil
	}
	select {
	case e := <-s.incoming:
		return true, s.offer(ctx, &e)
	case <-time.After(pace):
		return false, nil
	}
}

func (s *sourceReader) offer(ctx context.Context, e *shardlog.Entry) error {
	if e.Seq < s.cursor.Seq {
		return nil // a probe has brought it already
	}
	if e.Seq > s.cursor.Seq && time.Since(s.fetched) > 100*time.Millisecond {
		if err := s.refresh(ctx); err != nil {
			return err
		}
	}
	s.skipTo(e.Seq)
	s.head, s.clear = e, e.Stamp
	return nil
}

// probe asks the stream's leader for the next message. If there is none, the
// source is known to be complete up to now.
func (s *sourceReader) probe(ctx context.Context) error {
	if err := s.refresh(ctx); err != nil {
		return err
	}
	if err := s.fill(ctx); err != nil || s.head != nil {
		return err
	}
	if s.behind() {
		next, err := s.stream.Next(ctx, s.cursor.Seq)
		if err == nil {
			return s.offer(ctx, &next)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		s.skipTo(s.extent.Last + 1)
	}
	s.clear = s.extent.Now
	return nil
}

func (s *sourceReader) refresh(ctx context.Context) (err error) {
	if s.extent, err = s.stream.Extent(ctx); err != nil {
		return err
	}
	s.fetched = time.Now()
	if s.cursor.Outlived(s.extent.First, s.extent.Last, s.extent.FirstStamp) {
		return fmt.Errorf("source %s had read stream %s up to sequence %d, but the stream has been made anew or has lost its end: "+
			"restore it, or delete this join and start it again", s.source, s.origin.Stream, s.cursor.Seq-1)
	}
	return nil
}

// skipTo moves the cursor over messages that are of other subjects or deleted,
// and reports the deleted ones.
func (s *sourceReader) skipTo(seq uint64) {
	from := s.cursor.Seq
	if seq == from {
		return
	}
	missed := min(max(s.extent.First, from), seq) - from
	first, _ := slices.BinarySearch(s.extent.Deleted, max(from, s.origin.Last+1))
	if end, _ := slices.BinarySearch(s.extent.Deleted, seq); end > first {
		missed += uint64(end - first)
	}
	if missed > 0 {
		s.logger.Error("messages were deleted from the stream before the router read them, and any records of this source among them are lost",
			"source", s.source, "stream", s.origin.Stream, "messages", missed, "from_seq", from, "to_seq", seq-1)
	}
	s.cursor = shardlog.Cursor{Seq: seq, Time: s.extent.Now, Missed: s.cursor.Missed + missed}
	if seq > s.extent.Last+1 { // extent is older than what was skipped
		s.cursor.Time = time.Time{}
	}
}

// take moves the cursor past the head.
func (s *sourceReader) take() {
	if s.head.Stamp.After(s.cursor.Time) {
		s.cursor.Time = s.head.Stamp.UTC()
	}
	s.cursor.Seq, s.cursor.Index, s.head = s.head.Seq+1, 0, nil
}

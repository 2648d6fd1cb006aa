package router

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// sourceReader reads one source from the user's stream.
type sourceReader struct {
	store   *store.Store
	logger  *slog.Logger
	source  string
	subject string
	origin  store.Origin

	cursor   shardlog.Cursor
	incoming chan shardlog.Entry
	head     *shardlog.Entry // the next message, once it is at hand
	// clear is a time that no unread message was stored before.
	clear time.Time

	info    *jetstream.StreamInfo
	fetched time.Time // when info was
}

// pump fetches messages ahead until ctx ends, signalling each arrival.
func (t *sourceReader) pump(ctx context.Context, from uint64, arrived chan<- struct{}) error {
	for e, err := range t.store.Scan(ctx, store.Span{Stream: t.origin.Stream, Filter: t.subject, From: from, To: store.Forever}) {
		if err != nil {
			return err
		}
		select {
		case t.incoming <- *e:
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
func (t *sourceReader) fill(ctx context.Context) error {
	for t.head == nil && len(t.incoming) > 0 {
		if err := t.offer(ctx, new(<-t.incoming)); err != nil {
			return err
		}
	}
	return nil
}

// behind reports whether the stream is known to go on past the cursor.
func (t *sourceReader) behind() bool { return t.info.State.LastSeq >= t.cursor.Seq }

// await waits a moment for a message that is likely to be on its way, which is
// cheaper than a probe, and reports whether it came.
func (t *sourceReader) await(ctx context.Context) (came bool, err error) {
	if !t.behind() {
		return false, nil
	}
	select {
	case e := <-t.incoming:
		return true, t.offer(ctx, &e)
	case <-time.After(pace):
		return false, nil
	}
}

func (t *sourceReader) offer(ctx context.Context, e *shardlog.Entry) error {
	if e.Seq < t.cursor.Seq {
		return nil // a probe has brought it already
	}
	if e.Seq > t.cursor.Seq && time.Since(t.fetched) > 100*time.Millisecond {
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	t.skipTo(e.Seq)
	t.head, t.clear = e, e.Stamp
	return nil
}

// probe asks the stream's leader for the next message. If there is none, the
// source is known to be complete up to now.
func (t *sourceReader) probe(ctx context.Context) error {
	if err := t.refresh(ctx); err != nil {
		return err
	}
	if err := t.fill(ctx); err != nil || t.head != nil {
		return err
	}
	if t.behind() {
		next, err := t.store.Next(ctx, t.origin.Stream, t.subject, t.cursor.Seq)
		if err == nil {
			return t.offer(ctx, &next)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		t.skipTo(t.info.State.LastSeq + 1)
	}
	t.clear = t.info.TimeStamp
	return nil
}

func (t *sourceReader) refresh(ctx context.Context) (err error) {
	const mostDeleted = 100_000 // past which listing them is too dear
	t.info, err = t.store.Info(ctx, t.origin.Stream)
	if err == nil && t.info.State.NumDeleted > 0 && t.info.State.NumDeleted <= mostDeleted {
		t.info, err = t.store.Info(ctx, t.origin.Stream, jetstream.WithDeletedDetails(true))
	}
	if err != nil {
		return err
	}
	t.fetched = time.Now()
	if state := t.info.State; t.cursor.Outlived(state.FirstSeq, state.LastSeq, state.FirstTime) {
		return fmt.Errorf("source %s had read stream %s up to sequence %d, but the stream has been made anew or has lost its end: "+
			"restore it, or delete this join and start it again", t.source, t.origin.Stream, t.cursor.Seq-1)
	}
	return store.CheckReadable(t.info)
}

// skipTo moves the cursor over messages that are of other subjects or deleted,
// and reports the deleted ones.
func (t *sourceReader) skipTo(seq uint64) {
	from := t.cursor.Seq
	if seq == from {
		return
	}
	state := t.info.State
	missed := min(max(state.FirstSeq, from), seq) - from
	first, _ := slices.BinarySearch(state.Deleted, max(from, t.origin.Last+1))
	if end, _ := slices.BinarySearch(state.Deleted, seq); end > first {
		missed += uint64(end - first)
	}
	if missed > 0 {
		t.logger.Error("messages were deleted from the stream before the router read them, and any records of this source among them are lost",
			"source", t.source, "stream", t.origin.Stream, "messages", missed, "from_seq", from, "to_seq", seq-1)
	}
	t.cursor = shardlog.Cursor{Seq: seq, Time: t.info.TimeStamp, Missed: t.cursor.Missed + missed}
	if seq > state.LastSeq+1 { // info is older than what was skipped
		t.cursor.Time = time.Time{}
	}
}

// take moves the cursor past the head.
func (t *sourceReader) take() {
	if t.head.Stamp.After(t.cursor.Time) {
		t.cursor.Time = t.head.Stamp.UTC()
	}
	t.cursor.Seq, t.cursor.Index, t.head = t.head.Seq+1, 0, nil
}

package reader

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/worker/router/copyclock"
)

// messageReader is the part of a [Stream], a [Table] and a [Bucket] that reads a user's stream message by message.
type messageReader struct {
	*State
	mirror copyclock.Mirror
}

// messageKind is a kind that is built on a messageReader.
type messageKind interface {
	Kind
	// checkExtent returns ErrNewPass if the stream's state, as just fetched, contradicts what has been read.
	checkExtent(ctx context.Context) error
	// skipEnd moves the cursor past the stream's last sequence, when no message of the input is left before that.
	skipEnd(ctx context.Context, last uint64) error
}

// Prefetch implements [Kind].
func (m *messageReader) Prefetch(ctx context.Context, group *errgroup.Group, arrived Signal) {
	group.Go(m.follower(ctx, into(ctx, m.incoming, arrived), arrived))
}

// RecordOrigin implements [Kind].
func (m *messageReader) RecordOrigin([]byte) record.Origin {
	origin := record.Origin{Seq: m.Head.Seq, Index: m.Cursor.Index}
	if m.Origin.Of != "" { // the input's other streams have the same sequences
		origin.Sum = uint64(crc32.ChecksumIEEE([]byte(m.Origin.Stream)))
	}
	return origin
}

// ClockLimit implements [Kind]. Only the rows of another join limit the clock.
func (m *messageReader) ClockLimit() (earliest int64, limited bool) { return 0, false }

func (m *messageReader) restart(shardlog.Cursor) { m.mirror = copyclock.Mirror{} }

func (m *messageReader) behind() bool { return m.extent.Last >= m.Cursor.Seq }

func (m *messageReader) repeatsTimes() bool { return false }

func (m *messageReader) patience() time.Duration {
	const few = 16
	switch {
	case m.extent.Exclusive && m.extent.Holes == 0:
		return longPatience // a probe would only queue behind the message
	case !m.extent.Exclusive && m.extent.Last < m.Cursor.Seq+few:
		return 0 // the few messages that are left may well have other subjects
	}
	return shortPatience
}

func (m *messageReader) setHead(e *shardlog.Entry) {
	m.Head, m.Cursor.Stamp = e, max(m.Cursor.Stamp, e.Stamp.UnixNano())
	m.reach(e.Stamp)
}

// reach records that every unread message was stored at or after t. It does nothing during a table's load or
// catch-up.
func (m *messageReader) reach(t time.Time) {
	if !m.readsAhead() {
		m.completeTo = t
	}
}

// passHead moves the cursor past the head.
func (m *messageReader) passHead() {
	if m.Head.Stamp.After(m.Cursor.Time) {
		m.Cursor.Time = m.Head.Stamp.UTC()
	}
	m.mirror.Copied(m.Head.Seq, m.Head.Stamp)
	m.Cursor.Seq, m.Cursor.Index, m.Head = m.Head.Seq+1, 0, nil
}

// passGap moves the cursor forward to seq, over messages that are deleted or have other subjects. First it
// calls account with the part of that range which no router has passed before, so that a loss is counted only
// once. The range excludes to.
func (m *messageReader) passGap(ctx context.Context, seq uint64, account func(ctx context.Context, from, to uint64) error) error {
	if from := max(m.Cursor.Seq, m.Cursor.Floor); from < seq {
		if err := account(ctx, from, seq); err != nil {
			return err
		}
	}
	m.Cursor.Seq, m.Cursor.Index, m.Cursor.Time = seq, 0, m.extent.Now
	// The extent may be older than what was skipped, and a mirror's times are another server's.
	if seq > m.extent.Last+1 || m.extent.Mirror != nil {
		m.Cursor.Time = time.Time{}
	}
	return nil
}

// probeStream asks the stream's leader for the next message. If there is none, it records that the input has
// been read up to the present or, for a mirror, up to the time that the mirror has copied.
func (m *messageReader) probeStream(ctx context.Context, kind messageKind) (err error) {
	awaited := m.behind()
	if err := m.refresh(ctx); err != nil {
		return err
	}
	if err := kind.fill(ctx); err != nil || m.Head != nil {
		return err
	}
	if !awaited && m.behind() && m.patience() == longPatience {
		return nil // a message has only just been stored, and is on its way
	}
	if err := kind.checkExtent(ctx); err != nil {
		return err
	}
	drained := m.extent // skipping may fetch a later one
	if m.behind() {
		next, err := m.stream.Next(ctx, m.Cursor.Seq)
		if err == nil {
			if err := m.checkCursor(ctx); err != nil {
				return err
			}
			return kind.offer(ctx, &next)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return err
		}
		if err := kind.skipEnd(ctx, drained.Last); err != nil {
			return err
		}
	}
	complete := drained.Now
	if drained.Mirror != nil {
		complete, err = m.mirror.Complete(ctx, m.stream, &drained)
	}
	m.reach(complete)
	return err
}

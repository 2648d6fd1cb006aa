package router

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// This is how the rows of another join are read.
//
// Its shards commit as they please, and after an outage one may be a day ahead of the
// next. But the rows of each are in the order of their times. So each shard has a reader
// of its own, whose head is one row, and the merge puts them in one order.

// upstream is what a sourceReader has besides, if it reads [Rows].
type upstream struct {
	rows  Rows
	input *chainedInput
	// fetched has the next messages, if the shard has no consumer of its own.
	fetched []shardlog.Entry

	message *shardlog.Entry // that the head is a row of
	lines   [][]byte
	places  []row.Place // of the lines, or nil

	owner     string    // of the last mark seen
	committed uint64    // rows, by the last mark seen
	drained   bool      // all of those have been read
	moved     time.Time // when the progress last did
	nextProbe time.Time

	frontier  row.Frontier // of the rows from the head on
	firstTime time.Time    // the first log time that the reader has reached in this pass
}

// seekRow is the part of seek that is about rows.
func (s *sourceReader) seekRow(to shardlog.Cursor) {
	*s.upstream = upstream{rows: s.upstream.rows, input: s.upstream.input, moved: time.Now(), frontier: row.Unknown}
	if s.cursor.Row = to.Row; to.Seq < s.cursor.Floor { // some of the rows to come have reached every shard
		s.cursor.Row = s.noted.Row
	}
	if s.origin.Last == 0 {
		s.cursor.Row = max(s.cursor.Row, 1)
	}
}

// offerRows makes the head the first row of a message that is not before the cursor.
func (s *sourceReader) offerRows(ctx context.Context, e *shardlog.Entry) error {
	u := s.upstream
	u.lines = rowsIn(e)
	if u.places = row.Read(e.Header); len(u.places) != len(u.lines) {
		u.places = nil
	} else if err := s.checkTurn(ctx, u.places[0].Number); err != nil {
		return err
	} else if err := s.reachRow(ctx, u.places[0].Number); err != nil {
		return err
	}
	if e.Seq > s.cursor.Seq {
		s.cursor.Seq, s.cursor.Line, s.cursor.Index = e.Seq, 0, 0
	}
	s.cursor.Stamp = max(s.cursor.Stamp, e.Stamp.UnixNano())
	s.cursor.Time, u.frontier = e.Stamp.UTC(), row.ReadFrontier(e.Header)
	// These tell of the batch and the pack, which differ from one run to the next.
	u.message = &shardlog.Entry{Seq: e.Seq, Stamp: e.Stamp, Subject: e.Subject, Header: maps.Clone(e.Header)}
	maps.DeleteFunc(u.message.Header, func(name string, _ []string) bool {
		return strings.HasPrefix(name, "Nats-") || name == row.Header || name == row.EarliestHeader || name == shardlog.ContentType || forwarding.IsInternal(name)
	})
	s.showRow()
	return nil
}

func rowsIn(e *shardlog.Entry) [][]byte {
	return bytes.Split(bytes.TrimSuffix(e.Data, []byte("\n")), []byte("\n"))
}

// showRow makes the head the row at the cursor, or moves on if the message has no more.
func (s *sourceReader) showRow() {
	u, line := s.upstream, int(s.cursor.Line)
	if line >= len(u.lines) {
		s.cursor.Seq, s.cursor.Line, s.head = s.cursor.Seq+1, 0, nil
		return
	}
	s.head = u.message
	if s.head.Data = u.lines[line]; u.places != nil {
		s.head.Stamp = u.places[line].Time
	}
	s.reachRowTime(s.head.Stamp)
}

func (s *sourceReader) takeRow() {
	if places := s.upstream.places; places != nil {
		s.cursor.Row = max(s.cursor.Row, places[s.cursor.Line].Number+1)
		s.cursor.LastRow = printOf(s.head.Seq, places[s.cursor.Line], s.head.Data)
	}
	s.cursor.Line, s.cursor.Index = s.cursor.Line+1, 0
	s.showRow()
}

// reachRow notes that no row before a number is left to read, and reports those that never were.
func (s *sourceReader) reachRow(ctx context.Context, number uint64) error {
	if s.cursor.Row > 0 && number > s.cursor.Row {
		// Rows are trimmed oldest first. With an older one there, it is a torn batch that has numbers out of turn.
		switch oldest, err := s.stream.Next(ctx, 1); {
		case errors.Is(err, natsx.ErrNotFound), err == nil && oldest.Seq >= s.cursor.Seq:
			// Those that an earlier pass has read may or may not have reached their shards.
			unread := min(max(s.cursor.Row, s.noted.Row), number)
			missed, unsure := number-unread, unread-s.cursor.Row
			s.cursor.Missed, s.cursor.Unsure, s.tellAll = s.cursor.Missed+missed, s.cursor.Unsure+unsure, true
			s.logger.Error("rows were deleted from the other join's output before the router read them",
				"source", s.source, "stream", s.origin.Stream, "lost", missed, "maybe_lost", unsure)
		case err != nil:
			return err
		}
	}
	s.cursor.Row = max(s.cursor.Row, number)
	return nil
}

// probeRows reads the shard's mark. If all the rows before that have been read, the
// reader is complete up to its progress.
func (s *sourceReader) probeRows(ctx context.Context) error {
	u := s.upstream
	if time.Now().Before(u.nextProbe) && !s.behind() {
		return nil
	}
	u.nextProbe = time.Now().Add(max(u.input.probePause(), min(time.Since(u.moved)/8, time.Second)))
	m, err := u.rows.Mark(ctx)
	if errors.Is(err, natsx.ErrNotFound) || errors.Is(err, mark.ErrUnreadable) {
		u.drained = true // for all that can be known
		return nil
	} else if err != nil {
		return err
	}
	if m.Owner != u.owner { // as it is after a restore
		if err := s.checkRows(ctx); err != nil {
			return err
		}
		u.owner = m.Owner
	}
	if rows := m.Counts.StoredRows(); rows != u.committed {
		u.committed, u.drained = rows, false
	}
	if err := s.fill(ctx); err != nil || s.head != nil {
		return err
	}
	if !u.drained {
		if err := s.fetchRows(ctx); err != nil || len(u.fetched) > 0 {
			return cmp.Or(err, s.fill(ctx))
		}
		if err := s.reachRow(ctx, u.committed+1); err != nil {
			return err
		}
		if s.loading() { // this shard has no more of a table's load
			s.cursor.Seq, s.cursor.Time, s.tellAll = s.cursor.Loaded+1, time.Time{}, true
		}
	}
	if u.drained, u.frontier = true, m.Frontier; m.Progress.After(s.clear) {
		s.reachRowTime(m.Progress)
		u.moved = time.Now()
	}
	return nil
}

// fetchRows asks for the shard's next message or, if it has no consumer to bring the rest, for many.
func (s *sourceReader) fetchRows(ctx context.Context) error {
	const allBytes, messageCost = 64 << 20, 300 // of all shards together
	u := s.upstream
	next, err := u.rows.Next(ctx, s.cursor.Seq)
	if errors.Is(err, natsx.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if u.fetched = append(u.fetched, next); u.input.followed() || u.committed < s.cursor.Row+fewRows {
		return nil
	}
	if err := s.refresh(ctx); err != nil {
		return err
	}
	room := allBytes/len(u.input.readers) - len(next.Data)
	for e, err := range u.rows.Scan(ctx, next.Seq+1, s.extent.Last) {
		if err != nil {
			return err
		}
		if u.fetched, room = append(u.fetched, *e), room-len(e.Data)-messageCost; room < 0 {
			break
		}
	}
	return nil
}

// fewRows are cheaper to ask for one by one than through a consumer.
const fewRows = 8

// fillRows makes the next fetched row the head.
func (s *sourceReader) fillRows(ctx context.Context) error {
	for u := s.upstream; s.head == nil && len(u.fetched) > 0; {
		next := u.fetched[0]
		if u.fetched = u.fetched[1:]; len(u.fetched) == 0 {
			u.fetched = nil
		}
		if err := s.offer(ctx, &next); err != nil {
			return err
		}
	}
	return nil
}

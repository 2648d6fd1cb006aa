package reader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc64"
	"maps"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Rows reads the rows of one shard of another join.
//
// The upstream join's shards commit independently, and after an outage one shard may be a day ahead of the
// next. But the rows of each shard are in the order of their due times. So each upstream shard has its own
// reader, which offers one row at a time, and [Set.Merge] puts the rows of all shards in one order.
type Rows struct {
	*State
	source RowSource
	chain  *Chain

	// fetched has the next messages, if the shard has no consumer of its own.
	fetched []shardlog.Entry

	message *shardlog.Entry // the message that contains the head row
	lines   [][]byte
	places  []row.Place    // of the lines, or nil
	own     row.OwnHeaders // of the lines

	owner     string    // of the last mark seen
	committed uint64    // rows, by the last mark seen
	drained   bool      // all the committed rows have been read
	moved     time.Time // when a message last came, or the mark's progress last moved
	nextProbe time.Time

	frontier  row.Frontier // of the rows from the head on
	firstTime time.Time    // the first log time that the reader has reached in this pass
}

// Prefetch implements [Kind].
func (r *Rows) Prefetch(ctx context.Context, group *errgroup.Group, arrived Signal) {
	if r.chain.hasConsumers() {
		group.Go(r.follower(ctx, into(ctx, r.incoming, arrived), arrived))
	}
}

// Message implements [Kind].
func (r *Rows) Message() *shardlog.Entry {
	if r.Table != nil {
		return withoutOwnHeaders(r.Head)
	}
	return r.Head
}

var sumTable = crc64.MakeTable(crc64.ECMA)

// RecordOrigin implements [Kind].
func (r *Rows) RecordOrigin(data []byte) record.Origin {
	if r.places == nil {
		return record.Origin{} // the row has no number
	}
	sum := crc64.Update(crc64.Checksum([]byte(r.CursorName), sumTable), sumTable, data)
	return record.Origin{Seq: r.places[r.Cursor.Line].Number, Index: r.Cursor.Index, Sum: sum}
}

// ClockLimit implements [Kind].
func (r *Rows) ClockLimit() (earliest int64, limited bool) {
	return r.frontier.Earliest, r.chain.limitsClock && r.hasWork()
}

// Take implements [Kind].
func (r *Rows) Take(context.Context) error {
	from := r.Cursor.Seq
	if r.places != nil {
		r.Cursor.Row = max(r.Cursor.Row, r.places[r.Cursor.Line].Number+1)
		r.Cursor.LastRow = printOf(r.Head.Seq, r.places[r.Cursor.Line], r.Head.Data)
	}
	r.Cursor.Line, r.Cursor.Index = r.Cursor.Line+1, 0
	r.showRow()
	r.noteLoadEnd(from)
	return nil
}

// hasWork reports whether the upstream shard is active: it holds waiting records, or has lately received a
// record.
func (r *Rows) hasWork() bool { return r.frontier.HoldsAt(r.completeTo) }

func (r *Rows) behind() bool { return !r.drained && r.committed >= max(r.Cursor.Row, 1) }

func (r *Rows) repeatsTimes() bool { return true }

func (r *Rows) patience() time.Duration {
	if r.chain.hasConsumers() {
		return shortPatience
	}
	return 0
}

func (r *Rows) restart(from shardlog.Cursor) {
	*r = Rows{State: r.State, source: r.source, chain: r.chain, moved: time.Now(), frontier: row.Unknown}
	if r.Cursor.Row = from.Row; from.Seq < r.Cursor.Floor { // some of the rows to come have reached every shard
		r.Cursor.Row = r.stored.Row
	}
	if r.Origin.Last == 0 && r.Cursor.Loaded == 0 || r.chain.foundWhole { // or else the rows that are gone are not missed
		r.Cursor.Row = max(r.Cursor.Row, 1)
	}
}

func (r *Rows) fill(ctx context.Context) error {
	for r.Head == nil && len(r.fetched) > 0 {
		next := r.fetched[0]
		if r.fetched = r.fetched[1:]; len(r.fetched) == 0 {
			r.fetched = nil
		}
		if err := r.offer(ctx, &next); err != nil {
			return err
		}
	}
	return r.offerIncoming(ctx, r)
}

// reach notes a log time that no unread row is due before.
func (r *Rows) reach(t time.Time) {
	if r.completeTo = t; r.firstTime.IsZero() {
		r.firstTime = t
	}
}

// offer takes a fetched message, and makes its first unread row the head. It ignores a message that is before
// the cursor.
func (r *Rows) offer(ctx context.Context, e *shardlog.Entry) error {
	if unread, err := r.isUnread(e); !unread {
		return err
	}
	if err := r.chain.checkShards(row.ReadShards(e.Header)); err != nil {
		return err
	}
	r.lines = rowsIn(e)
	r.own, _ = row.ReadOwnHeaders(e.Header, len(r.lines))
	if r.places = row.Read(e.Header); len(r.places) != len(r.lines) {
		r.places = nil
	} else if err := r.checkTurn(ctx, r.places[0].Number); err != nil {
		return err
	} else if err := r.reachRow(ctx, r.places[0].Number); err != nil {
		return err
	}
	if e.Seq > r.Cursor.Seq {
		r.Cursor.Seq, r.Cursor.Line, r.Cursor.Index = e.Seq, 0, 0
	}
	r.Cursor.Stamp = max(r.Cursor.Stamp, e.Stamp.UnixNano())
	r.Cursor.Time, r.frontier, r.moved = e.Stamp.UTC(), row.ReadFrontier(e.Header), time.Now()
	// Drop the headers that describe the batch and the pack, because they differ from one run to the next.
	r.message = &shardlog.Entry{Seq: e.Seq, Stamp: e.Stamp, Subject: e.Subject, Header: maps.Clone(e.Header)}
	maps.DeleteFunc(r.message.Header, func(name string, _ []string) bool {
		return strings.HasPrefix(name, "Nats-") || name == row.Header || name == row.ShardsHeader || name == row.EarliestHeader || name == shardlog.ContentType || forwarding.IsInternal(name)
	})
	r.showRow()
	return nil
}

func rowsIn(e *shardlog.Entry) [][]byte {
	return bytes.Split(bytes.TrimSuffix(e.Data, []byte("\n")), []byte("\n"))
}

// showRow makes the head the row at the cursor, or moves on if the message has no more.
func (r *Rows) showRow() {
	line := int(r.Cursor.Line)
	if line >= len(r.lines) {
		r.Cursor.Seq, r.Cursor.Line, r.Head = r.Cursor.Seq+1, 0, nil
		return
	}
	r.Head = r.message
	r.own.Set(r.Head.Header, line)
	if r.Head.Data = r.lines[line]; r.places != nil {
		r.Head.Stamp = r.places[line].Time
	}
	r.reach(r.Head.Stamp)
}

// reachRow moves the cursor's row number up to number. If that skips rows which were deleted before the router
// read them, reachRow counts and logs the loss.
func (r *Rows) reachRow(ctx context.Context, number uint64) error {
	if r.Cursor.Row > 0 && number > r.Cursor.Row {
		// Rows are trimmed oldest first. So if an older row is still stored, nothing was lost: the numbers
		// jump because a torn batch left rows out of order.
		switch oldest, err := r.stream.Next(ctx, 1); {
		case errors.Is(err, natsx.ErrNotFound), err == nil && oldest.Seq >= r.Cursor.Seq:
			// Missing rows that an earlier pass read may or may not have reached their shards.
			unread := min(max(r.Cursor.Row, r.stored.Row), number)
			missed, unsure := number-unread, unread-r.Cursor.Row
			r.Cursor.Missed, r.Cursor.Unsure, r.tellAll = r.Cursor.Missed+missed, r.Cursor.Unsure+unsure, true
			r.logger.Error("rows were deleted from the other join's output before the router read them",
				"source", r.Input, "stream", r.Origin.Stream, "lost", missed, "maybe_lost", unsure)
		case err != nil:
			return err
		}
	}
	r.Cursor.Row = max(r.Cursor.Row, number)
	return nil
}

// probe reads the upstream shard's mark, and fetches rows if the mark counts any that are unread. If none is
// unread, the reader's time advances to the mark's Progress.
func (r *Rows) probe(ctx context.Context) error {
	// The other shards wait for this shard's time once its last row is taken. With many shards the
	// pause lasts seconds, so the probe that finds the end of the rows must not wait for it.
	atLastRow := !r.drained && !r.chain.hasConsumers()
	if time.Now().Before(r.nextProbe) && !r.behind() && !atLastRow {
		return nil
	}
	r.nextProbe = time.Now().Add(max(r.chain.probePause(), min(time.Since(r.moved)/8, time.Second)))
	m, err := r.source.Mark(ctx)
	if errors.Is(err, natsx.ErrNotFound) || errors.Is(err, mark.ErrUnreadable) {
		r.drained = true // for all that can be known
		return nil
	} else if err != nil {
		return err
	}
	if err := r.chain.checkShards(m.Shards); err != nil {
		return err
	}
	if m.Owner != r.owner { // as it is after a restore
		if err := r.checkRows(ctx); err != nil {
			return err
		}
		r.owner = m.Owner
	}
	if rows := m.Counts.StoredRows(); rows != r.committed {
		r.committed, r.drained = rows, false
	}
	if err := r.fill(ctx); err != nil || r.Head != nil {
		return err
	}
	if !r.drained {
		if err := r.fetchRows(ctx); err != nil || len(r.fetched) > 0 {
			return cmp.Or(err, r.fill(ctx))
		}
		if err := r.reachRow(ctx, r.committed+1); err != nil {
			return err
		}
		if r.loading() { // this shard has no more of a table's load
			r.Cursor.Seq, r.Cursor.Time, r.tellAll = r.Cursor.Loaded+1, time.Time{}, true
		}
	}
	if r.drained = true; !r.isAheadOf(m) {
		r.frontier = m.Frontier
	}
	if m.Progress.After(r.completeTo) {
		r.reach(m.Progress)
		r.moved = time.Now()
	}
	return nil
}

// isAheadOf reports whether the last row read is from a commit that has yet to store its mark. The mark m may then
// call the shard silent, although more rows are about to come.
func (r *Rows) isAheadOf(m *mark.Mark) bool {
	last := r.Cursor.LastRow
	return m.Counts.StoredRows() < last.Number && !m.Progress.After(time.Unix(0, last.Due))
}

// fetchRows fetches the upstream shard's next message. If the shard has no consumer and many rows are unread,
// it also fetches the following messages, up to the shard's share of a memory limit.
func (r *Rows) fetchRows(ctx context.Context) error {
	const allBytes, messageCost = 64 << 20, 300 // of all shards together
	next, err := r.source.Next(ctx, r.Cursor.Seq)
	if errors.Is(err, natsx.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if r.fetched = append(r.fetched, next); r.chain.hasConsumers() || r.committed < r.Cursor.Row+fewRows {
		return nil
	}
	if err := r.refresh(ctx); err != nil {
		return err
	}
	room := allBytes/len(r.chain.Shards) - len(next.Data)
	for e, err := range r.source.Scan(ctx, next.Seq+1, r.extent.Last) {
		if err != nil {
			return err
		}
		if r.fetched, room = append(r.fetched, *e), room-len(e.Data)-messageCost; room < 0 {
			break
		}
	}
	return nil
}

// fewRows is the number of unread rows below which single requests are cheaper than a scan through a consumer.
const fewRows = 8

package router

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// This is how the router finds its place among the rows of a join that has gone back.
//
// A restored join makes its later rows again, with new sequences and stamps. From the same
// input they are the same rows, with the same numbers. So a cursor goes to
// the place after the last row that it had read. If that row does not come again, the
// router cannot know which of the new ones it has read, and it stops until [Resume].

var errNotRemade = errors.New("the other join has yet to make its rows again")

// remakeGrace is how long past its old due time the router waits for a row of a join with from.
// Such a row is due later than before if it has waited longer for a table or for another join.
const remakeGrace = time.Minute

func printOf(seq uint64, place row.Place, text []byte) shardlog.RowPrint {
	return shardlog.RowPrint{Number: place.Number, Seq: seq, Due: place.Time.UnixNano(), Sum: crc32.ChecksumIEEE(text)}
}

// checkTurn is checkRows before a message that does not have the row which is next in turn.
func (s *sourceReader) checkTurn(ctx context.Context, first uint64) error {
	if first+uint64(s.cursor.Line) == s.cursor.LastRow.Number+1 {
		return nil
	}
	return s.checkRows(ctx)
}

// checkRows returns errNewPass if the other join has gone back behind the reader's cursor.
func (s *sourceReader) checkRows(ctx context.Context) error {
	if err := s.refresh(ctx); err != nil {
		return err
	}
	search, err := s.beginSearch(ctx, s.cursor)
	if search != nil {
		return errNewPass
	}
	return err
}

// rowSearch is the search for one cursor's place.
type rowSearch struct {
	reader *sourceReader
	was    shardlog.Cursor
	mark   *mark.Mark
	// firstNew is the first message stored after those that the cursor had read, or nil.
	firstNew *shardlog.Entry
	intact   bool // the last row that it had read is still there
}

// beginSearch returns nil if a cursor is in its place. The reader's extent must be fresh.
func (s *sourceReader) beginSearch(ctx context.Context, c shardlog.Cursor) (_ *rowSearch, err error) {
	search := &rowSearch{reader: s, was: c}
	if search.mark, err = s.upstream.rows.Mark(ctx); errors.Is(err, natsx.ErrNotFound) || errors.Is(err, mark.ErrUnreadable) {
		search.mark = &mark.Mark{}
	} else if err != nil {
		return nil, err
	}
	last := lastRowOf(c)
	displaced, next := s.extent.Last+1 < c.Seq, search.mark.Counts.StoredRows()+1
	if read := c.ReadUpTo(); !read.IsZero() {
		if e, err := s.stream.After(ctx, read); err == nil {
			search.firstNew, displaced, next = &e, displaced || c.Skips(&e), firstNumber(&e)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return nil, err
		}
	}
	if !displaced && (next > last.Number || c.LastRow.Number == 0 && !isOfV2(c)) {
		return nil, nil
	}
	if c.LastRow.Seq > 0 {
		e, err := s.stream.Next(ctx, c.LastRow.Seq)
		if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return nil, err
		}
		search.intact = e.Seq == c.LastRow.Seq && !e.Stamp.After(c.ReadUpTo())
	} else if last != c.LastRow && !displaced {
		if there, err := s.hasLastMessageOfV2(ctx, c); there || err != nil {
			return nil, err
		}
	}
	if search.intact && !displaced {
		return nil, nil // a torn batch has left rows out of turn
	}
	return search, nil
}

// firstNumber is that of a message's first row, and the highest there is for one without numbers.
func firstNumber(e *shardlog.Entry) uint64 {
	if places := row.Read(e.Header); len(places) > 0 {
		return places[0].Number
	}
	return math.MaxUint64
}

// rowsFound is the result of a [rowSearch].
type rowsFound struct {
	place shardlog.Cursor
	// Unless the place is sure, it is that of the first row that is not due before the last
	// one read. The rows that were made again before it number passed, and those that had been read, read.
	sure         bool
	passed, read uint64
	due          time.Time
}

// find fails with errNotRemade until the other join has come as far as the cursor had.
func (f *rowSearch) find(ctx context.Context) (rowsFound, error) {
	last, s := lastRowOf(f.was), f.reader
	found := rowsFound{place: f.was, due: time.Unix(0, last.Due).UTC()}
	place, before := &found.place, f.mark.Counts.StoredRows()
	place.Seq, place.Line = s.extent.Last+1, 0
	switch {
	case f.intact:
		place.Seq, found.sure = last.Seq+1, true
		return found, nil
	case f.firstNew != nil:
		place.Seq, before = f.firstNew.Seq, firstNumber(f.firstNew)-1
	case last.Number == 0:
		place.Seq = min(s.origin.Start, place.Seq)
	}
	if found.sure = before >= last.Number; found.sure { // the join has gone back only as far as rows that were not read
		return found, nil
	}
	place.Index, place.LastRow, found.read = 0, shardlog.RowPrint{Number: before}, last.Number-before
	// A join with from reads the same input again. In any other, a row with the same number and
	// text may be of other records, unless it also has the same due time.
	sameInput, reached := s.upstream.input.join.Routed(), f.mark.Progress.After(found.due)
	if sameInput && f.mark.Counts.StoredRows() < last.Number {
		reached = f.mark.Progress.After(found.due.Add(remakeGrace))
	}
	for e, err := range s.upstream.rows.Scan(ctx, place.Seq, natsx.Forever-1) {
		if err != nil {
			return found, err
		}
		texts := rowsIn(e)
		for line, at := range row.Read(e.Header) {
			after := f.was
			after.Seq, after.Line, after.Stamp, after.Time = e.Seq, uint32(line+1), e.Stamp.UnixNano(), e.Stamp.UTC()
			switch after.LastRow = printOf(e.Seq, at, texts[min(line, len(texts)-1)]); {
			case at.Number == last.Number && after.LastRow.Sum == last.Sum && (sameInput || after.LastRow.Due == last.Due):
				return rowsFound{place: after, sure: true}, nil
			case at.Time.After(found.due) && (!sameInput || at.Number >= last.Number):
				return found, nil
			case at.Time.Before(found.due):
				after.Index = 0
				found.place, found.passed = after, found.passed+1
			}
		}
	}
	if !reached {
		return found, errNotRemade
	}
	return found, nil
}

// enterRow moves a place that is part of the way through a row's records into the message that now
// has the row. At any earlier place, the reader would drop the index and route those records again.
func (f *rowSearch) enterRow(ctx context.Context, place *shardlog.Cursor) error {
	if place.Index == 0 {
		return nil
	}
	e, err := f.reader.stream.Next(ctx, place.Seq)
	if err == nil && e.Seq == place.Seq && int(place.Line) >= len(rowsIn(&e)) {
		e, err = f.reader.stream.Next(ctx, place.Seq+1)
	}
	if errors.Is(err, natsx.ErrNotFound) {
		return errNotRemade
	} else if err != nil {
		return err
	}
	if e.Seq != place.Seq {
		place.Seq, place.Line = e.Seq, 0
	}
	place.Stamp, place.Time = e.Stamp.UnixNano(), e.Stamp.UTC()
	return nil
}

// placeRowCursors holds every shard's cursor against the rows of one shard of another join. It
// changes nothing unless all are sure, or accept is given and told of the furthest that is not.
func (s *sourceReader) placeRowCursors(ctx context.Context, outlets []*outlet, accept func(rowsFound)) error {
	cursors, results := s.cursorsIn(outlets), map[shardlog.Cursor]*rowsFound{} // by place, since most shards are at the same
	rewound, firstNew := false, natsx.Forever
	var unsure *rowsFound
	for i, c := range cursors {
		place := moved(shardlog.Cursor{Row: c.Row}, c)
		found, known := results[place]
		if !known {
			search, err := s.beginSearch(ctx, place)
			if search != nil {
				found = new(rowsFound)
				if *found, err = search.find(ctx); err == nil && found.sure {
					err = search.enterRow(ctx, &found.place)
				}
			}
			if results[place] = found; err != nil {
				return err
			}
		}
		if found == nil {
			continue
		}
		if !found.sure && (unsure == nil || found.due.After(unsure.due)) {
			unsure = found
		}
		rewound, firstNew = rewound || c.CompareGeneration(s.cursor) == 0, min(firstNew, found.place.Seq)
		cursors[i] = found.place
		cursors[i].Row = found.place.LastRow.Number + 1
	}
	if unsure != nil && accept == nil {
		return fmt.Errorf("join %s has gone back, as after a restore, and has not made the same rows again, so source %s cannot tell which it has read: "+
			"worker resume -c FILE goes on by their times, and says what that may repeat or lose", s.upstream.input.join.Name, s.source)
	} else if unsure != nil {
		accept(*unsure)
	}
	if rewound {
		s.rewind(firstNew, s.extent.Now)
	}
	for i, o := range outlets {
		placed := moved(s.cursor, cursors[i])
		placed.Row = cursors[i].Row
		o.writer.Cursors[s.name] = placed
	}
	return nil
}

// awaitRowsPlaced is placeRowCursors, once the other join has made its rows again.
func (r *router) awaitRowsPlaced(ctx context.Context, s *sourceReader) error {
	name := s.upstream.input.join.Name
	for told := false; ; told = true {
		if err := s.placeRowCursors(ctx, r.outlets, nil); !errors.Is(err, errNotRemade) {
			return err
		}
		if !told {
			r.Logger.Warn("the join that this one reads has gone back: waiting for it to make its rows again", "reads", name)
		}
		if _, err := r.subscribe(ctx, name); err != nil { // its backup may be older than this reader
			return err
		}
		select {
		case <-time.After(checkPeriod):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.refresh(ctx); err != nil {
			return err
		}
	}
}

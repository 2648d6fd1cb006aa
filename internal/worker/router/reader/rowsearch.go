package reader

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// When an upstream join is restored from a backup, it makes its later rows again, with new sequences and
// stamps. Given the same input, the rows have the same text and numbers as before. So the router looks for the
// last row that each cursor had read, and moves the cursor to just after that row. If the row does not appear
// again, the router cannot know which of the new rows it has read, and it stops until worker resume is run.

// ErrNotRemade means that a cursor cannot be placed yet: the upstream join was restored, and has not yet made
// the last row that the cursor had read.
var ErrNotRemade = errors.New("the other join has yet to make its rows again")

// remakeGrace is how long past a row's old due time the router waits for a restored upstream join with from to
// make that row again. The row can be due later this time, if it waits longer for a table or for a third join.
const remakeGrace = time.Minute

func printOf(seq uint64, place row.Place, text []byte) shardlog.RowPrint {
	return shardlog.RowPrint{Number: place.Number, Seq: seq, Due: place.Time.UnixNano(), Sum: crc32.ChecksumIEEE(text)}
}

// checkTurn calls checkRows if the next row's number does not follow that of the last row read. first is the
// number of the first row in the fetched message.
func (r *Rows) checkTurn(ctx context.Context, first uint64) error {
	if first+uint64(r.Cursor.Line) == r.Cursor.LastRow.Number+1 {
		return nil
	}
	return r.checkRows(ctx)
}

// checkRows returns ErrNewPass if the other join has gone back behind the reader's cursor.
func (r *Rows) checkRows(ctx context.Context) error {
	if err := r.refresh(ctx); err != nil {
		return err
	}
	search, err := r.beginSearch(ctx, r.Cursor)
	if search != nil {
		return ErrNewPass
	}
	return err
}

// rowSearch is the search for one cursor's place.
type rowSearch struct {
	reader *Rows
	was    shardlog.Cursor
	mark   *mark.Mark
	// firstNew is the first message stored after those that the cursor had read, or nil.
	firstNew *shardlog.Entry
	intact   bool // the last row that it had read is still there
}

// beginSearch starts a search for where cursor c belongs after the upstream join has gone back. It returns nil
// if c need not move. The caller must have just refreshed the reader's extent.
func (r *Rows) beginSearch(ctx context.Context, c shardlog.Cursor) (_ *rowSearch, err error) {
	search := &rowSearch{reader: r, was: c}
	if search.mark, err = r.source.Mark(ctx); errors.Is(err, natsx.ErrNotFound) || errors.Is(err, mark.ErrUnreadable) {
		search.mark = &mark.Mark{}
	} else if err != nil {
		return nil, err
	}
	last := lastRowOf(c)
	displaced, next := r.extent.Last+1 < c.Seq, search.mark.Counts.StoredRows()+1
	if read := c.ReadUpTo(); !read.IsZero() {
		if e, err := r.stream.After(ctx, read); err == nil {
			search.firstNew, displaced, next = &e, displaced || c.Skips(&e), firstNumber(&e)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return nil, err
		}
	}
	if !displaced && (next > last.Number || c.LastRow.Number == 0 && !isOfV2(c)) {
		return nil, nil
	}
	if c.LastRow.Seq > 0 {
		e, err := r.stream.Next(ctx, c.LastRow.Seq)
		if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return nil, err
		}
		search.intact = e.Seq == c.LastRow.Seq && !e.Stamp.After(c.ReadUpTo())
	} else if last != c.LastRow && !displaced {
		if there, err := r.hasLastMessageOfV2(ctx, c); there || err != nil {
			return nil, err
		}
	}
	if search.intact && !displaced {
		return nil, nil // a torn batch has left rows out of turn
	}
	return search, nil
}

// firstNumber returns the number of a message's first row, or math.MaxUint64 if its rows are not numbered.
func firstNumber(e *shardlog.Entry) uint64 {
	if places := row.Read(e.Header); len(places) > 0 {
		return places[0].Number
	}
	return math.MaxUint64
}

// RowPlace is the place that was found for a cursor among the rows that a join has made again.
type RowPlace struct {
	place shardlog.Cursor
	// sure says that the place is certain, as when the last row read was found again. Otherwise the place is
	// at the first row that is due at or after Due.
	sure   bool
	Due    time.Time // of the last row read
	Read   uint64    // rows that had been read, and that the other join lost
	Passed uint64    // rows that were made again, and come before the place
}

// find returns where the cursor belongs among the upstream join's rows. It fails with ErrNotRemade until the
// upstream join has again come as far as the cursor had read.
func (f *rowSearch) find(ctx context.Context) (RowPlace, error) {
	last, r := lastRowOf(f.was), f.reader
	found := RowPlace{place: f.was, Due: time.Unix(0, last.Due).UTC()}
	place, before := &found.place, f.mark.Counts.StoredRows()
	place.Seq, place.Line = r.extent.Last+1, 0
	switch {
	case f.intact:
		place.Seq, found.sure = last.Seq+1, true
		return found, nil
	case f.firstNew != nil:
		place.Seq, before = f.firstNew.Seq, firstNumber(f.firstNew)-1
	case last.Number == 0:
		place.Seq = min(r.Origin.Start, place.Seq)
	}
	if found.sure = before >= last.Number; found.sure { // the join has gone back only as far as rows that were not read
		return found, nil
	}
	place.Index, place.LastRow, found.Read = 0, shardlog.RowPrint{Number: before}, last.Number-before
	// A join with from reads the same input again. In any other, a row with the same number and
	// text may be of other records, unless it also has the same due time.
	sameInput, reached := r.chain.Other.Routed(), f.mark.Progress.After(found.Due)
	if sameInput && f.mark.Counts.StoredRows() < last.Number {
		reached = f.mark.Progress.After(found.Due.Add(remakeGrace))
	}
	for e, err := range r.source.Scan(ctx, place.Seq, natsx.Forever-1) {
		if err != nil {
			return found, err
		}
		texts := rowsIn(e)
		for line, at := range row.Read(e.Header) {
			after := f.was
			after.Seq, after.Line, after.Stamp, after.Time = e.Seq, uint32(line+1), e.Stamp.UnixNano(), e.Stamp.UTC()
			switch after.LastRow = printOf(e.Seq, at, texts[min(line, len(texts)-1)]); {
			case at.Number == last.Number && after.LastRow.Sum == last.Sum && (sameInput || after.LastRow.Due == last.Due):
				return RowPlace{place: after, sure: true}, nil
			case at.Time.After(found.Due) && (!sameInput || at.Number >= last.Number):
				return found, nil
			case at.Time.Before(found.Due):
				after.Index = 0
				found.place, found.Passed = after, found.Passed+1
			}
		}
	}
	if !reached {
		return found, ErrNotRemade
	}
	return found, nil
}

// enterRow adjusts a cursor that has routed only some of a row's records, so that it points at the very
// message that now holds the row. From any earlier sequence, the reader would reset the cursor's Index and
// route those records again.
func (f *rowSearch) enterRow(ctx context.Context, place *shardlog.Cursor) error {
	if place.Index == 0 {
		return nil
	}
	e, err := f.reader.stream.Next(ctx, place.Seq)
	if err == nil && e.Seq == place.Seq && int(place.Line) >= len(rowsIn(&e)) {
		e, err = f.reader.stream.Next(ctx, place.Seq+1)
	}
	if errors.Is(err, natsx.ErrNotFound) {
		return ErrNotRemade
	} else if err != nil {
		return err
	}
	if e.Seq != place.Seq {
		place.Seq, place.Line = e.Seq, 0
	}
	place.Stamp, place.Time = e.Stamp.UnixNano(), e.Stamp.UTC()
	return nil
}

// Place implements [Kind]. It fails unless it is sure of every cursor's place.
func (r *Rows) Place(ctx context.Context, cursors []shardlog.Cursor) ([]shardlog.Cursor, error) {
	found, err := r.findPlaces(ctx, cursors)
	if err != nil {
		return nil, err
	}
	if found.unsure != nil {
		return nil, fmt.Errorf("join %s has gone back, as after a restore, and has not made the same rows again, so source %s cannot tell which it has read: "+
			"worker resume -c FILE goes on by their times, and says what that may repeat or lose", r.chain.Other.Name, r.Input)
	}
	return r.accept(found.places), nil
}

// PlaceByTime is Place, but goes by the rows' due times where it cannot be sure. It also
// returns the furthest place that is not sure, or nil.
func (r *Rows) PlaceByTime(ctx context.Context, cursors []shardlog.Cursor) ([]shardlog.Cursor, *RowPlace, error) {
	found, err := r.findPlaces(ctx, cursors)
	if err != nil {
		return nil, nil, err
	}
	return r.accept(found.places), found.unsure, nil
}

type rowPlaces struct {
	places
	unsure *RowPlace
}

// findPlaces works out where each shard's cursor belongs among the upstream rows. It does not move the
// reader's own cursor.
func (r *Rows) findPlaces(ctx context.Context, cursors []shardlog.Cursor) (all rowPlaces, err error) {
	if err := r.refresh(ctx); err != nil {
		return all, err
	}
	all.places = places{cursors: slices.Clone(cursors), firstNew: natsx.Forever, at: r.extent.Now}
	results := map[shardlog.Cursor]*RowPlace{} // by place, since most shards are at the same
	for i, c := range cursors {
		place := moved(shardlog.Cursor{Row: c.Row}, c)
		found, known := results[place]
		if !known {
			if found, err = r.findPlace(ctx, place); err != nil {
				return all, err
			}
			results[place] = found
		}
		if found == nil {
			continue
		}
		if !found.sure && (all.unsure == nil || found.Due.After(all.unsure.Due)) {
			all.unsure = found
		}
		all.rewound, all.firstNew = all.rewound || c.CompareGeneration(r.Cursor) == 0, min(all.firstNew, found.place.Seq)
		all.cursors[i] = found.place
		all.cursors[i].Row = found.place.LastRow.Number + 1
	}
	return all, nil
}

// findPlace returns where cursor c belongs among the upstream rows, or nil if c need not move.
func (r *Rows) findPlace(ctx context.Context, c shardlog.Cursor) (*RowPlace, error) {
	search, err := r.beginSearch(ctx, c)
	if search == nil {
		return nil, err
	}
	found, err := search.find(ctx)
	if err == nil && found.sure {
		err = search.enterRow(ctx, &found.place)
	}
	return &found, err
}

// accept returns the cursors at the places found, in a new generation if the other join has gone back.
func (r *Rows) accept(found places) []shardlog.Cursor {
	if found.rewound {
		r.rewind(found.firstNew, found.at)
	}
	for i, c := range found.cursors {
		found.cursors[i] = moved(r.Cursor, c)
		found.cursors[i].Row = c.Row
	}
	return found.cursors
}

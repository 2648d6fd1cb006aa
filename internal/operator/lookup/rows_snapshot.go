package lookup

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// In a snapshot, each waiting row that is in memory is a frame with a storedRow in JSON, and a frame for each member.

// rowsHeader is what a snapshot's header says of [WaitingRows].
type rowsHeader struct {
	Rows int `json:"rows,omitempty"`
	// The rest is set only while rows are spilled. Otherwise the rows are numbered anew.
	Spilled spilledRows `json:"spilled_rows,omitzero"`
	Added   int64       `json:"rows_added,omitempty"`
}

// storedRow is a [Row] without its members: in a snapshot, in the cold part or on its way to other settings.
type storedRow struct {
	Members int               `json:"members"`
	Log     int64             `json:"log"`
	Now     int64             `json:"now"`
	Wait    time.Duration     `json:"wait,omitempty"`
	Missing records.SourceSet `json:"missing,omitempty"`
	Number  int64             `json:"number,omitempty"`
	Shared  []sharedRun       `json:"shared,omitempty"`
	// The rest is for a row that is first in its queue: its obstacle and deadline, and what the queue has.
	Input      int       `json:"table,omitempty"`
	MissingKey []byte    `json:"key,omitempty"`
	FoundKey   []byte    `json:"found,omitempty"`
	Date       int64     `json:"date,omitempty"`
	Limited    bool      `json:"limited,omitempty"`
	Deadline   int64     `json:"until,omitempty"`
	Spilled    int       `json:"spilled,omitempty"`
	LastIDs    memberIDs `json:"last,omitempty"`
}

func (r *Row) stored(numbered bool) *storedRow {
	s := &storedRow{Members: len(r.Members), Log: r.Matched.Log, Now: r.Matched.Now, Wait: r.Wait, Missing: r.Missing, Shared: r.shared}
	if numbered {
		s.Number = r.number
	}
	if on := r.obstacle; on.table != nil {
		s.Input, s.MissingKey, s.FoundKey = on.table.input, []byte(on.missingKey), []byte(on.foundKey)
		s.Date, s.Limited, s.Deadline = on.date, on.limited, r.order(byDeadline)
		s.Spilled, s.LastIDs = r.queue.spilled, r.queue.lastIDs
	}
	return s
}

func (s *storedRow) row(members []records.Ref) *Row {
	return &Row{Matched: clock.Moment{Log: s.Log, Now: s.Now}, Wait: s.Wait, Missing: s.Missing, Members: members, number: s.Number, shared: s.Shared}
}

// canBlock reports whether a stored row names a table to wait for.
func (ts *Tables) canBlock(s *storedRow) bool {
	place := s.Input - len(ts.join.Sources)
	return place >= 0 && place < len(ts.list)
}

func (ts *Tables) obstacleOf(s *storedRow) obstacle {
	return obstacle{ts.OfInput(s.Input), string(s.MissingKey), string(s.FoundKey), s.Date, s.Limited}
}

// Hot returns the rows that are in memory, oldest first.
func (w *WaitingRows) Hot() []*Row {
	return slices.SortedFunc(maps.Values(w.byMember), func(a, b *Row) int { return cmp.Compare(a.number, b.number) })
}

func (w *WaitingRows) header() rowsHeader {
	if w.spilled.Records == 0 {
		return rowsHeader{Rows: len(w.byMember)}
	}
	return rowsHeader{len(w.byMember), w.spilled, w.added}
}

func (w *WaitingRows) save(out *frames.Writer) error {
	var body []byte
	for _, row := range w.Hot() {
		if err := out.WriteJSON(row.stored(w.spilled.Records > 0)); err != nil {
			return err
		}
		for _, r := range row.Members {
			body = w.Store.AppendFrame(body[:0], r)
			if err := out.Write(body); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *WaitingRows) restore(header rowsHeader, in *frames.Reader) error {
	w.spilled, w.added = header.Spilled, header.Added
	return in.Each("waiting row", header.Rows, cold.Fitting(w.tables.cold, w, func(b []byte) error {
		var stored storedRow
		if json.Unmarshal(b, &stored) != nil {
			return frames.ErrMalformed
		}
		var members []records.Ref
		err := in.Each("record", stored.Members, func(b []byte) error {
			was, held, err := w.Store.ParseFrame(b)
			if err != nil {
				return err
			}
			member, err := w.Store.AddAgain(&was, held)
			members = append(members, member)
			return err
		})
		if err != nil {
			return err
		}
		return w.load(&stored, members)
	}))
}

// takeOver leaves the spilled rows as they are, since they depend on no changeable setting.
func (w *WaitingRows) takeOver(from *WaitingRows) (err error) {
	w.spilled, w.added = from.spilled, from.added
	for _, row := range from.Hot() {
		members := make([]records.Ref, len(row.Members))
		for i, r := range row.Members {
			if members[i], err = w.Store.AddAgain(from.Store.Slot(r), from.Store.Contents(r)); err != nil {
				return err
			}
		}
		if err := w.load(row.stored(true), members); err != nil {
			return err
		}
	}
	return nil
}

// load has a row wait in memory as it did before.
func (w *WaitingRows) load(stored *storedRow, members []records.Ref) error {
	if len(members) == 0 {
		return frames.ErrMalformed
	}
	row, q := stored.row(members), w.queueOf(w.Store.Key(members[0]))
	if q == nil && !w.tables.canBlock(stored) {
		return frames.ErrMalformed
	}
	if row.number == 0 {
		w.added++
		row.number = w.added
	}
	if w.enqueue(q, row); q == nil {
		w.restoreQueue(row, stored)
	}
	return nil
}

// restoreQueue is for a queue that has only its first row so far.
func (w *WaitingRows) restoreQueue(first *Row, stored *storedRow) {
	q := first.queue
	q.spilled, q.length = stored.Spilled, 1+stored.Spilled
	w.setLastIDs(q, stored.LastIDs)
	w.blockUntil(first, w.tables.obstacleOf(stored), stored.Deadline)
}

package lookup

import (
	"encoding/json"
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/records"
)

// A spilled row is what a snapshot has of it: a storedRow in JSON and then its members' frames, each after
// its length. A queue's first row has the queue's key, and the others have that key and their number.

// rowCost is about what a row takes in memory besides its records, with its queue and its places in the indexes.
const rowCost = 512

// spilledRows counts the records of the rows that have spilled.
type spilledRows struct {
	Records int   `json:"records"`
	Cost    int64 `json:"cost"`
}

// HotSize implements [cold.Hot].
func (w *WaitingRows) HotSize() int64 {
	return w.Store.Cost() + int64(len(w.byMember))*rowCost + w.idBytes
}

// Fit has the rows spill if they take too much memory. It is for the middle of an event that adds or
// retries any number of rows. The caller must hold no Row, and the first row of each queue must be blocked.
func (w *WaitingRows) Fit() { w.tables.cold.FitPart(w) }

// Spill implements [cold.Hot].
func (w *WaitingRows) Spill() {
	var value, sub, due []byte
	for _, q := range w.queues {
		for row := q.first.next; row != nil; row = row.next {
			value, sub = w.appendRow(value[:0], row), cold.AppendTime(sub[:0], row.number)
			w.followers.Add(cold.Entry{Key: []byte(q.key), Sub: sub, Value: value})
		}
	}
	for _, q := range w.queues {
		row := q.first
		q.spilled = q.length - 1
		row.Table().state.SpilledRows += q.length
		value, due = w.appendRow(value[:0], row), row.placeBy(byAge).append(due[:0])
		due = cold.AppendTime(cold.AppendTime(due, row.Matched.Now), w.Store.Slot(row.Members[0]).Stored)
		w.ages.cold.Add(cold.Entry{Key: []byte(q.key), Due: due, Value: value})
	}
	w.deadlines.spill()
	for _, t := range w.tables.list {
		t.blocked.spill()
	}
	w.spilled = spilledRows{w.Len(), w.Cost()}
	*w.Store = *records.NewStore(w.tables.codec)
	w.byMember, w.queues, w.ages.hot.rows, w.uncounted, w.idBytes = map[records.Ref]*Row{}, map[string]*queue{}, nil, 0, 0
}

func (w *WaitingRows) appendRow(b []byte, row *Row) []byte {
	part, _ := json.Marshal(row.stored(true)) // which has only numbers and bytes
	b = records.AppendSized(b, part)
	for _, r := range row.Members {
		part = w.Store.AppendFrame(part[:0], r)
		b = records.AppendSized(b, part)
	}
	return b
}

// readRow is the reverse of appendRow, and puts the members in a store. It returns nil if the cold part has failed.
func (w *WaitingRows) readRow(b []byte, store *records.Store) (*Row, *storedRow) {
	stored, members, err := w.parseRow(b, store)
	if err == nil && (len(members) == 0 || !w.tables.canBlock(stored) && stored.Input != 0) {
		err = frames.ErrMalformed
	}
	if err != nil {
		w.tables.cold.Fail(err)
		return nil, nil
	}
	return stored.row(members), stored
}

func (w *WaitingRows) parseRow(b []byte, store *records.Store) (stored *storedRow, members []records.Ref, err error) {
	var part []byte
	if b, err = cutParts(b, &part); err != nil {
		return nil, nil, err
	}
	stored = new(storedRow)
	if err := json.Unmarshal(part, stored); err != nil {
		return nil, nil, err
	}
	for len(b) > 0 {
		if b, err = cutParts(b, &part); err != nil {
			return nil, nil, err
		}
		was, held, err := store.ParseFrame(part)
		if err != nil {
			return nil, nil, err
		}
		r, err := store.AddAgainWith(w.tables.coldPacker().codec, &was, held)
		if err != nil {
			return nil, nil, err
		}
		members = append(members, r)
	}
	return stored, members, nil
}

// queueOf returns the queue with a key, or nil. It brings the queue's first row to memory.
func (w *WaitingRows) queueOf(key []byte) *queue {
	if q := w.queues[string(key)]; q != nil || w.spilled.Records == 0 {
		return q
	}
	e, found := w.ages.cold.Get(key)
	if !found {
		return nil
	}
	cost := w.hotCost()
	row, stored := w.readRow(e.Value, w.Store)
	if row == nil {
		return nil
	}
	w.ages.cold.Remove(e)
	w.enqueue(nil, row)
	w.countThawed(row, cost)
	w.restoreQueue(row, stored)
	row.Table().state.SpilledRows -= row.queue.length
	w.deadlines.removeCold(row)
	row.Table().blocked.removeCold(row)
	return row.queue
}

// thawFollower brings the second row of a queue to memory. It returns nil if the cold part has failed.
func (w *WaitingRows) thawFollower(q *queue) *Row {
	e, found := w.followers.Seek([]byte(q.key), nil)
	if !found {
		return nil
	}
	cost := w.hotCost()
	row, _ := w.readRow(e.Value, w.Store)
	if row == nil {
		return nil
	}
	w.followers.Remove(e)
	if row.queue, row.next, q.spilled = q, q.first.next, q.spilled-1; row.next == nil {
		q.last = row
	}
	w.track(row)
	w.countThawed(row, cost)
	return row
}

func (w *WaitingRows) countThawed(row *Row, hotCostBefore int64) {
	w.spilled.Records -= len(row.Members)
	w.spilled.Cost -= w.hotCost() - hotCostBefore
}

// InMemory yields the rows of [WaitingRows.Hot], each with the store that has its members.
func (w *WaitingRows) InMemory(yield func(*Row, *records.Store) bool) {
	for _, row := range w.Hot() {
		if !yield(row, w.Store) {
			return
		}
	}
}

// OfKey is All for the rows of one key. It brings the first of them to memory.
func (w *WaitingRows) OfKey(key []byte) iter.Seq2[*Row, *records.Store] {
	return func(yield func(*Row, *records.Store) bool) {
		q := w.queueOf(key)
		if q == nil {
			return
		}
		for row := q.first; row != nil; row = row.next {
			if !yield(row, w.Store) {
				return
			}
		}
		store := records.NewStore(w.tables.codec)
		w.visitFollowers(q, store, func(row *Row) bool { return yield(row, store) })
	}
}

// All yields each row with the store that has its members: first the rows of [WaitingRows.Hot], and then the
// spilled ones in no order. It leaves each row where it is, and a spilled row is valid only until the next.
func (w *WaitingRows) All(yield func(*Row, *records.Store) bool) {
	for _, row := range w.Hot() {
		if !yield(row, w.Store) {
			return
		}
	}
	store := records.NewStore(w.tables.codec)
	visit := func(row *Row) bool {
		more := yield(row, store)
		for _, r := range row.Members {
			store.Remove(r)
		}
		return more
	}
	for _, q := range w.queues {
		if !w.visitFollowers(q, store, visit) {
			return
		}
	}
	for e := range w.ages.cold.All() {
		row, stored := w.readRow(e.Value, store)
		if row == nil {
			return
		}
		row.queue = &queue{key: string(e.Key), first: row, spilled: stored.Spilled}
		row.obstacle, row.places[byDeadline].order = w.tables.obstacleOf(stored), stored.Deadline
		if !visit(row) || !w.visitFollowers(row.queue, store, visit) {
			return
		}
	}
}

func (w *WaitingRows) visitFollowers(q *queue, store *records.Store, visit func(*Row) bool) bool {
	var from []byte
	for range q.spilled {
		e, found := w.followers.Seek([]byte(q.key), from)
		if !found {
			return false
		}
		row, _ := w.readRow(e.Value, store)
		if row == nil {
			return false
		}
		if row.queue, from = q, cold.AppendTime(from[:0], row.number+1); !visit(row) {
			return false
		}
	}
	return true
}

package lookup

import (
	"encoding/binary"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// WaitingRows are the rows that wait for a table. They have copies of their records, so
// matching goes on as if the rows had been made.
//
// The rows of one key keep their order, in a queue. Only the first row of a queue has an
// obstacle: the others wait behind it, and are looked up when their turn comes.
//
// A method that returns a *Row has brought it to memory. The row is valid until the next spill.
type WaitingRows struct {
	// Store has the records of the rows that are in memory.
	Store *records.Store

	tables    *Tables
	byMember  map[records.Ref]*Row // by first member
	queues    map[string]*queue    // by key
	ages      rowOrder             // its cold part has the queues themselves
	deadlines rowOrder
	followers cold.Space // the spilled rows that are not first in their queue
	spilled   spilledRows
	added     int64

	// uncounted is how much of the Store's cost is computed fields. They do not count against
	// max_waiting, since other settings would change the cost of rows that have spilled.
	uncounted int64
	// countsComputed says that uncounted stays zero.
	countsComputed bool
	idBytes        int64 // the size of the queues' lastIDs
}

// Row is a row that waits for a table.
type Row struct {
	Matched clock.Moment
	// Wait and Missing are those of the row's outcome.
	Wait    time.Duration
	Missing records.SourceSet
	// Members are in [WaitingRows.Store]. They have the flag Joined if another outcome settles them.
	// A row that waits behind another lists only the members that it does not share with that row.
	Members []records.Ref

	shared   []sharedRun
	ids      memberIDs // until the row is added
	number   int64     // in order of adding
	next     *Row      // the next row of its queue that is in memory
	queue    *queue
	obstacle obstacle
	places   [heaps]heapPlace
}

// queue is the rows of one key: the first, then those that have spilled, and then the rest.
type queue struct {
	key             string
	first, last     *Row // in memory
	length, spilled int
	// lastIDs are those of the newest row, if the next may share its members.
	lastIDs memberIDs
}

// keylessQueue starts the queue key of a row without a key. No key starts with this byte, which separates a key's parts.
const keylessQueue = 0xff

// obstacle is what a row waits for.
type obstacle struct {
	table *Table
	// missingKey is the key that the table lacks. If it is empty, the table is a history that has
	// foundKey, and may yet get a change of that key which is dated no later than the row.
	missingKey, foundKey string
	date                 int64 // the row's, in a history
	// limited says that the row waits for a history's limit to pass its date, and for no key.
	limited bool
}

// Table returns the table that the row's queue waits for.
func (r *Row) Table() *Table { return r.queue.first.obstacle.table }

// MissingKey returns the key that the table lacks. It is nil if the row waits for a later
// change, or behind another row.
func (r *Row) MissingKey() []string { return record.SplitKey([]byte(r.obstacle.missingKey)) }

// Behind reports whether the row waits behind another row of its key.
func (r *Row) Behind() bool { return r.queue.first != r }

// Deadline returns the log time until which the first row of the queue waits.
func (r *Row) Deadline() int64 { return r.queue.first.order(byDeadline) }

func newWaitingRows(ts *Tables) WaitingRows {
	computes := false
	for i := range ts.join.Sources {
		computes = computes || len(ts.join.Sources[i].Compute) > 0
	}
	return WaitingRows{
		Store: records.NewStore(ts.codec), tables: ts, byMember: map[records.Ref]*Row{}, queues: map[string]*queue{},
		ages: newRowOrder(byAge, ts.cold, "rows/queues"), deadlines: newRowOrder(byDeadline, ts.cold, "rows/deadlines"),
		followers: ts.cold.Space("rows/followers"), countsComputed: !computes || ts.byV2(),
	}
}

// Len is the number of records that the rows have.
func (w *WaitingRows) Len() int { return w.Store.Len() + w.spilled.Records }

// Cost is what the rows count against max_waiting.
func (w *WaitingRows) Cost() int64 { return w.hotCost() + w.spilled.Cost }

func (w *WaitingRows) hotCost() int64 { return w.Store.Cost() - w.uncounted }

// Any reports whether any row waits.
func (w *WaitingRows) Any() bool { return w.Len() > 0 }

// Has reports whether a row of the given key waits. Rows without a key have no queue in common.
func (w *WaitingRows) Has(key []byte) bool {
	if w.queues[string(key)] != nil || w.spilled.Records == 0 {
		return w.queues[string(key)] != nil
	}
	_, found := w.ages.cold.Get(key)
	return found
}

// StartingWith returns the row whose first member is r, or nil.
func (w *WaitingRows) StartingWith(r records.Ref) *Row { return w.byMember[r] }

// Oldest returns the row that has waited longest, or nil. That row is the first of its queue.
func (w *WaitingRows) Oldest() *Row { return w.first(&w.ages) }

// OldestTimes returns the time on the clock at which the oldest row was matched, and when that row's
// first record was stored. It leaves the row where it is.
func (w *WaitingRows) OldestTimes() (matched, stored int64, waits bool) {
	if !w.Any() {
		return 0, 0, false
	}
	if due := w.ages.coldFirst(); due != nil {
		return cold.Time(due[placeSize:]), cold.Time(due[placeSize+timeSize:]), true
	}
	if w.ages.hot.Len() == 0 {
		return 0, 0, false
	}
	row := w.ages.hot.first()
	return row.Matched.Now, w.Store.Slot(row.Members[0]).Stored, true
}

// NextEnd returns the log time at which the next wait is over, or [clock.Forever].
func (w *WaitingRows) NextEnd() int64 {
	if w.Any() {
		if deadline, found := w.least(&w.deadlines); found {
			return deadline + 1
		}
	}
	return clock.Forever
}

// NextToEnd returns the row whose wait is over at NextEnd. It is nil if the cold part fails.
func (w *WaitingRows) NextToEnd() *Row { return w.first(&w.deadlines) }

// Add puts a row, whose members are in the Store, at the end of its key's queue. It reports
// whether the row is also the first: the caller must then Block or Remove it.
func (w *WaitingRows) Add(row *Row) (first bool) {
	w.added++
	row.number = w.added
	w.enqueue(w.queueOf(w.Store.Key(row.Members[0])), row)
	w.setLastIDs(row.queue, row.ids)
	row.ids = nil
	return !row.Behind()
}

// enqueue puts a row at the end of a queue, or in a new queue if that is nil.
func (w *WaitingRows) enqueue(q *queue, row *Row) {
	if q == nil {
		q = &queue{key: string(w.Store.Key(row.Members[0])), first: row}
		if q.key == "" {
			q.key = string(binary.BigEndian.AppendUint64([]byte{keylessQueue}, uint64(row.number)))
		}
		w.queues[q.key] = q
		w.ages.hot.add(row, row.number)
	} else {
		q.last.next = row
		q.first.obstacle.table.blocked.rows++
	}
	row.queue, q.last = q, row
	q.length++
	w.track(row)
}

// track is for a row whose members have just been put in the Store.
func (w *WaitingRows) track(row *Row) {
	w.byMember[row.Members[0]] = row
	if !w.countsComputed {
		for _, r := range row.Members {
			w.uncounted += int64(len(w.Store.Contents(r).Computed))
		}
	}
}

func (w *WaitingRows) setLastIDs(q *queue, ids memberIDs) {
	w.idBytes += int64(len(ids) - len(q.lastIDs))
	q.lastIDs = ids
}

// Remove takes out the first row of a queue, which must not be blocked. It returns the next row, or nil.
func (w *WaitingRows) Remove(row *Row) *Row {
	q, next := row.queue, row.next
	if q.spilled > 0 {
		next = w.thawFollower(q)
	}
	w.ages.hot.remove(row)
	delete(w.byMember, row.Members[0])
	if q.first, q.length = next, q.length-1; next == nil {
		delete(w.queues, q.key)
		w.setLastIDs(q, nil)
	} else {
		w.ages.hot.add(next, next.number)
		w.inherit(next, row)
	}
	for _, r := range row.Members {
		if r == records.None {
			continue
		}
		if !w.countsComputed {
			w.uncounted -= int64(len(w.Store.Contents(r).Computed))
		}
		w.Store.Remove(r)
	}
	return next
}

// Block has the first row of a queue wait for a table, whose last verdict was [MustWait] for that row.
func (w *WaitingRows) Block(row *Row, t *Table) {
	w.blockUntil(row, t.obstacle, row.Matched.Log+int64(t.obstacle.table.Wait))
}

func (w *WaitingRows) blockUntil(row *Row, on obstacle, deadline int64) {
	row.obstacle = on
	w.deadlines.hot.add(row, deadline)
	on.table.blocked.add(row)
}

// Unblock undoes Block. The caller must then Block the row again, or Remove it.
func (w *WaitingRows) Unblock(row *Row) {
	w.deadlines.hot.remove(row)
	row.obstacle.table.blocked.remove(row)
	row.obstacle = obstacle{}
}

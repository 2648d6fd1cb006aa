package lookup

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// WaitingRows are the rows that wait for a table. Each row has copies of its records, so
// matching goes on as if the row had been made.
//
// The rows of one key keep their order, in a queue. Only the first row of a queue has an
// obstacle: the others wait behind it, and are looked up when their turn comes.
type WaitingRows struct {
	// Store has the rows' records.
	Store *records.Store

	byMember  map[records.Ref]*Row // by first member
	last      map[string]*Row      // by key
	deadlines rowHeap
	added     int64
}

// Row is a row that waits for a table.
type Row struct {
	Matched clock.Moment
	// Wait and Missing are those of the row's outcome.
	Wait    time.Duration
	Missing records.SourceSet
	// Members are in [WaitingRows.Store]. They have the flag Joined if another outcome settles them.
	Members []records.Ref

	number   int64 // in order of adding
	next     *Row  // in its queue
	queue    *queue
	obstacle obstacle
	places   [heaps]heapPlace
}

// queue is the rows of one key.
type queue struct {
	first  *Row
	length int
}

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

func newWaitingRows(codec *records.Codec) WaitingRows {
	return WaitingRows{Store: records.NewStore(codec), byMember: map[records.Ref]*Row{}, last: map[string]*Row{}}
}

// Any reports whether any row with a key waits.
func (w *WaitingRows) Any() bool { return len(w.last) > 0 }

// Has reports whether a row of the given key waits.
func (w *WaitingRows) Has(key []byte) bool { return w.last[string(key)] != nil }

// StartingWith returns the row whose first member is r, or nil.
func (w *WaitingRows) StartingWith(r records.Ref) *Row { return w.byMember[r] }

// Oldest returns the row that has waited longest, or nil. That row is the first of its queue.
func (w *WaitingRows) Oldest() *Row {
	if w.Store.Oldest() == records.None {
		return nil
	}
	return w.byMember[w.Store.Oldest()]
}

// all yields the rows from oldest to newest.
func (w *WaitingRows) all(yield func(*Row) bool) {
	for r := range w.Store.All {
		if row := w.byMember[r]; row != nil && !yield(row) {
			return
		}
	}
}

// NextEnd returns the log time at which the next wait is over, or [clock.Forever].
func (w *WaitingRows) NextEnd() int64 {
	if len(w.deadlines.rows) == 0 {
		return clock.Forever
	}
	return w.deadlines.rows[0].places[byDeadline].order + 1
}

// NextToEnd returns the row whose wait is over at NextEnd.
func (w *WaitingRows) NextToEnd() *Row { return w.deadlines.first() }

// Add puts a row, whose members are in the Store, at the end of its key's queue. It reports
// whether the row is also the first: the caller must then Block or Remove it.
func (w *WaitingRows) Add(row *Row) (first bool) {
	key := w.Store.Key(row.Members[0])
	w.added++
	w.byMember[row.Members[0]], row.number, row.queue = row, w.added, &queue{first: row}
	if before := w.last[string(key)]; before != nil {
		before.next, row.queue = row, before.queue
		row.Table().waiting++
	}
	if row.queue.length++; len(key) > 0 {
		w.last[string(key)] = row
	}
	return !row.Behind()
}

// Remove takes out the first row of a queue, which must not be blocked. It returns the next row, or nil.
func (w *WaitingRows) Remove(row *Row) *Row {
	if row.queue.first, row.queue.length = row.next, row.queue.length-1; row.next == nil {
		delete(w.last, string(w.Store.Key(row.Members[0])))
	}
	delete(w.byMember, row.Members[0])
	for _, r := range row.Members {
		w.Store.Remove(r)
	}
	return row.next
}

// Block has the first row of a queue wait for a table, whose last verdict was [MustWait] for that row.
func (w *WaitingRows) Block(row *Row, t *Table) {
	w.blockUntil(row, t.obstacle, row.Matched.Log+int64(t.Wait))
}

func (w *WaitingRows) blockUntil(row *Row, on obstacle, deadline int64) {
	t := on.table
	row.obstacle, t.waiting = on, t.waiting+row.queue.length
	w.deadlines.add(row, deadline)
	switch {
	case on.limited:
		t.byLimit.add(row, on.date)
	case on.missingKey != "":
		t.byMissingKey.add(on.missingKey, row, ^on.date) // the latest first
	default:
		if t.byDate.add(row, on.date); on.foundKey != "" {
			t.byFoundKey.add(on.foundKey, row, on.date)
		}
	}
}

// Unblock undoes Block. The caller must then Block the row again, or Remove it.
func (w *WaitingRows) Unblock(row *Row) {
	on, t := row.obstacle, row.obstacle.table
	row.obstacle, t.waiting = obstacle{}, t.waiting-row.queue.length
	w.deadlines.remove(row)
	switch {
	case on.limited:
		t.byLimit.remove(row)
	case on.missingKey != "":
		t.byMissingKey.remove(on.missingKey, row)
	default:
		if t.byDate.remove(row); on.foundKey != "" {
			t.byFoundKey.remove(on.foundKey, row)
		}
	}
}

package lookup

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/table"
)

// blockedRows are the first rows of the queues that wait for one table. They wait for a key that the table
// lacks. In a history they also wait for a later change of the key that they found or, by their date, for the
// table as a whole to move on or its limit to rise.
type blockedRows struct {
	byMissingKey, byFoundKey rowsByKey
	byDate, byLimit          rowOrder
	rows                     int // in the queues whose first row is in memory
}

func newBlockedRows(store cold.Store, table string) blockedRows {
	prefix := "rows/" + table + "/"
	return blockedRows{
		byMissingKey: newRowsByKey(store, prefix+"missing"), byFoundKey: newRowsByKey(store, prefix+"found"),
		byDate: newRowOrder(byDate, store, prefix+"dates"), byLimit: newRowOrder(byDate, store, prefix+"limits"),
	}
}

// indexesOf returns the indexes that a row with an obstacle is in. Either may be nil.
func (b *blockedRows) indexesOf(on *obstacle) (_ *rowOrder, _ *rowsByKey, key string) {
	switch {
	case on.limited:
		return &b.byLimit, nil, ""
	case on.missingKey != "":
		return nil, &b.byMissingKey, on.missingKey
	case on.foundKey != "":
		return &b.byDate, &b.byFoundKey, on.foundKey
	}
	return &b.byDate, nil, ""
}

func (b *blockedRows) add(row *Row) {
	order, keys, key := b.indexesOf(&row.obstacle)
	if b.rows += row.queue.length; order != nil {
		order.hot.add(row, row.obstacle.date)
	}
	if keys != nil {
		keys.add(key, row)
	}
}

func (b *blockedRows) remove(row *Row) {
	order, keys, key := b.indexesOf(&row.obstacle)
	if b.rows -= row.queue.length; order != nil {
		order.hot.remove(row)
	}
	if keys != nil {
		keys.remove(key, row)
	}
}

// removeCold is for a row that has come back to memory.
func (b *blockedRows) removeCold(row *Row) {
	order, keys, key := b.indexesOf(&row.obstacle)
	if order != nil {
		order.removeCold(row)
	}
	if keys != nil {
		keys.removeCold(key, row)
	}
}

func (b *blockedRows) spill() {
	b.byMissingKey.spill()
	b.byFoundKey.spill()
	b.byDate.spill()
	b.byLimit.spill()
	b.rows = 0
}

// waiting is the number of rows that wait for the table, or behind such a row.
func (t *Table) waiting() int { return t.blocked.rows + t.state.SpilledRows }

// retryAfter calls retry with each row whose obstacle a change may have removed.
func (ts *Tables) retryAfter(t *Table, change *table.Entry, retry func(*Row)) {
	w, b := &ts.Waiting, &t.blocked
	w.retryOfKey(&b.byFoundKey, change.Key, clock.Span{From: clock.Never, To: change.Time - 1}, retry)
	key, later := change.Key, clock.Span{From: change.Time, To: clock.Forever}
	if t.options.Parents {
		key = change.Parent
	}
	switch {
	case change.Removal():
	case ts.byV2():
		b.byMissingKey.retryOldestFirst(key, later, retry)
	default:
		w.retryOfKey(&b.byMissingKey, key, later, retry)
		if value, encoded := t.Decode(key); encoded && !t.options.Parents {
			w.retryOfKey(&b.byMissingKey, value, later, retry)
		}
	}
	w.retryWhile(&b.byDate, func(date int64) bool { return ts.hasPassed(t, date) }, retry)
}

// retryWhile retries the first row of an order until its number no longer passes a test.
func (w *WaitingRows) retryWhile(o *rowOrder, passes func(order int64) bool, retry func(*Row)) {
	for order, found := w.least(o); found && passes(order); order, found = w.least(o) {
		if row := w.first(o); row != nil {
			retry(row)
		}
	}
}

// retryOfKey retries the rows that wait for a key and have their date in a span, by date and then by age.
func (w *WaitingRows) retryOfKey(index *rowsByKey, key []byte, dates clock.Span, retry func(*Row)) {
	for from := (place{order: dates.From}); ; from.number++ {
		next, queue, found := index.seek(key, from)
		if !found || next.order > dates.To {
			return
		}
		if from = next.place; next.row != nil {
			retry(next.row)
		} else if q := w.queueOf(queue); q != nil {
			retry(q.first)
		}
	}
}

package view

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"strings"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// State says whether a key has a row, or why not. Its values are stored.
type State uint8

// The states of a key.
const (
	Absent   State = iota // the first table lacks the key
	Exists                // the key has a row
	Lacking               // a required table lacks what the row looks up
	Filtered              // the view's where is not true
	Failed                // the row cannot be computed, or is too large
	states
)

// row is what a view remembers of a key. It lacks the row's text, which the tables can give again.
type row struct {
	key string
	// state and digest are those of the row when it was last made, and lookups is what the index has of it.
	state   State
	digest  uint64
	lookups string
	// alteredBy is the last change before state or digest became what they are.
	alteredBy *Change

	// touchedBy is the last change since the row was made, or nil. since is the log time of the first such change.
	touchedBy *Change
	since     int64
	again     bool // see [View.giveAgain]
}

// rowCost is about what a row takes in memory, with its changes and without its texts.
const rowCost = 256

func (r *row) size() int64 { return int64(rowCost + len(r.key) + len(r.lookups)) }

// rows has a row for each key that is in the first table, or that is touched. It is a [cold.Hot].
type rows struct {
	hot     map[string]*row
	touched touchedRows // those of hot
	hotSize int64
	space   cold.Space
	counts  rowCounts
}

// rowCounts cover the hot and the cold part.
type rowCounts struct {
	ByState [states]int `json:"by_state"`
	Touched int         `json:"touched"`
	Bytes   int64       `json:"bytes"`
}

func newRows(space cold.Space) *rows { return &rows{hot: map[string]*row{}, space: space} }

// peek returns a key's row, or nil. The row must not be changed.
func (rs *rows) peek(key []byte) *row {
	if r := rs.hot[string(key)]; r != nil {
		return r
	}
	if e, found := rs.space.Get(key); found {
		return decodeRow(e.Key, e.Value)
	}
	return nil
}

// take returns a key's row in the hot part, or nil.
func (rs *rows) take(key []byte) *row {
	if r := rs.hot[string(key)]; r != nil || rs.space.Len() == 0 {
		return r
	}
	e, found := rs.space.Get(key)
	if !found {
		return nil
	}
	rs.space.Remove(e)
	return rs.load(decodeRow(e.Key, e.Value))
}

// load puts a row that is counted already in the hot part.
func (rs *rows) load(r *row) *row {
	rs.hot[r.key] = r
	if rs.hotSize += r.size(); r.touchedBy != nil {
		rs.touched.push(r)
	}
	return r
}

// add makes the row of a key that has none.
func (rs *rows) add(key []byte) *row {
	r := rs.load(&row{key: string(key)})
	rs.counts.ByState[Absent]++
	rs.counts.Bytes += r.size()
	return r
}

// touch has a hot row wait to be made again. Further changes do not prolong the wait, or a
// busy key would never get a row.
func (rs *rows) touch(r *row, now int64, by *Change) {
	if r.touchedBy == nil {
		r.since = now
		rs.touched.push(r)
		rs.counts.Touched++
	}
	r.touchedBy = by
}

// changeAll calls change with every row, while that row is hot. It calls fit whenever the rows may spill.
func (rs *rows) changeAll(change func(*row), fit func()) {
	for _, r := range rs.hot {
		change(r)
	}
	if rs.space.Len() == 0 {
		return
	}
	spilled := rs.space.Detach()
	for e := range spilled.All() {
		change(rs.load(decodeRow(e.Key, e.Value)))
		fit()
	}
	spilled.Clear()
}

// firstTouched returns the least since of any touched row, or [clock.Forever].
func (rs *rows) firstTouched() int64 {
	since := clock.Forever
	if len(rs.touched) > 0 {
		since = rs.touched[0].since
	}
	if rs.counts.Touched > len(rs.touched) {
		if due := rs.space.FirstDue(); due != nil {
			since = min(since, cold.Time(due))
		}
	}
	return since
}

// takeFirstTouched returns the touched row whose turn it is, in the hot part. [rows.settle] must follow.
func (rs *rows) takeFirstTouched() *row {
	if rs.counts.Touched > len(rs.touched) && (len(rs.touched) == 0 || bytes.Compare(rs.space.FirstDue(), rs.touched[0].row.appendTurn(nil)) < 0) {
		e, found := rs.space.First()
		if !found {
			return nil // the store has failed
		}
		rs.space.Remove(e)
		rs.load(decodeRow(e.Key, e.Value))
	}
	return rs.touched.pop()
}

// settle notes what a touched row has been made into. It forgets a key that is absent.
func (rs *rows) settle(r *row, state State, digest uint64, lookups string) {
	if state != r.state || digest != r.digest {
		r.alteredBy = r.touchedBy
	}
	growth := int64(len(lookups) - len(r.lookups))
	rs.counts.Touched--
	rs.counts.ByState[r.state]--
	if r.state, r.digest, r.lookups, r.touchedBy, r.again = state, digest, lookups, nil, false; state == Absent {
		growth -= r.size()
		delete(rs.hot, r.key)
	} else {
		rs.counts.ByState[state]++
	}
	rs.hotSize += growth
	rs.counts.Bytes += growth
}

// HotSize implements [cold.Hot].
func (rs *rows) HotSize() int64 { return rs.hotSize }

// Spill implements [cold.Hot].
func (rs *rows) Spill() {
	var e cold.Entry
	for key, r := range rs.hot {
		if e.Key, e.Value, e.Due = append(e.Key[:0], key...), r.appendValue(e.Value[:0]), e.Due[:0]; r.touchedBy != nil {
			e.Due = r.appendTurn(e.Due)
		}
		rs.space.Add(e)
	}
	rs.hot, rs.touched, rs.hotSize = map[string]*row{}, nil, 0
}

// appendTurn appends bytes that sort as touched rows take turns: by since, then by the length of the key, and
// then by the key. So the order does not depend on how rows were found, and whole numbers come in their order.
func (r *row) appendTurn(dst []byte) []byte {
	return append(binary.BigEndian.AppendUint16(cold.AppendTime(dst, r.since), uint16(len(r.key))), r.key...)
}

// touchedRow has the start of its row's turn at hand, so that most comparisons need not fetch the row.
type touchedRow struct {
	since    int64
	keyStart uint64
	row      *row
}

// touchedRows is a heap in the order of [row.appendTurn].
type touchedRows []touchedRow

func (t touchedRows) Len() int      { return len(t) }
func (t touchedRows) Swap(i, j int) { t[i], t[j] = t[j], t[i] }

func (t touchedRows) Less(i, j int) bool {
	a, b := &t[i], &t[j]
	if a.since != b.since {
		return a.since < b.since
	}
	if order := cmp.Compare(a.keyStart, b.keyStart); order != 0 {
		return order < 0
	}
	return strings.Compare(a.row.key, b.row.key) < 0
}

// Push and Pop are never called: push and pop do their work without allocating.
func (t *touchedRows) Push(any) {}
func (t *touchedRows) Pop() any { return nil }

func (t *touchedRows) push(r *row) {
	var start [8]byte
	binary.BigEndian.PutUint16(start[:], uint16(len(r.key)))
	copy(start[2:], r.key)
	*t = append(*t, touchedRow{r.since, binary.BigEndian.Uint64(start[:]), r})
	heap.Fix(t, len(*t)-1)
}

func (t *touchedRows) pop() *row {
	all := *t
	first, last := all[0].row, len(all)-1
	all[0], all[last] = all[last], touchedRow{}
	if *t = all[:last]; last > 0 {
		heap.Fix(t, 0)
	}
	return first
}

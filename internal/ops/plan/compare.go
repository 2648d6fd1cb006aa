package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Differences are between the rows of the running settings and those of the file.
type Differences struct {
	RowsGained  uint64 `json:"rows_gained"`
	RowsLost    uint64 `json:"rows_lost"`
	RowsChanged uint64 `json:"rows_changed"`
	// RowsUndecided were made by one file at a timeout that the other still waits for.
	RowsUndecided uint64   `json:"rows_undecided"`
	Examples      Examples `json:"examples"`
}

// Examples are the first rows of each kind.
type Examples struct {
	Gained  []json.RawMessage `json:"gained,omitempty"`
	Lost    []json.RawMessage `json:"lost,omitempty"`
	Changed []ChangedRow      `json:"changed,omitempty"`
}

// ChangedRow is what each file makes of one record.
type ChangedRow struct {
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
}

// The two sides.
const before, after = 0, 1

const (
	// mostText is the most that is kept of rows which may become examples.
	mostText = 16 << 20
	// largestRow is where the writing of a row is given up. No server would take it.
	largestRow = 64 << 20
)

// comparison pairs off the two sides' rows, and holds only the rows that have no pair yet.
type comparison struct {
	Differences
	examples int

	sides [2]rows
	seed  maphash.Seed
	made  uint64 // rows so far
	held  int    // bytes of their text
	text  []byte
}

// rows are one side's rows that the other has not made.
type rows struct {
	*comparison
	side    int
	single  map[identity]row
	waiting map[record.Position]bool // the records that had no fate at the end
}

// identity says which of the other side's rows is the same one. In match: all that
// has the same records. Otherwise it has the same first record, whatever its partners.
// A row without members has the same key and window.
type identity struct {
	first record.Position
	rest  uint64
}

type row struct {
	number, sum uint64
	text        []byte // nil if there was no room for it
	// timed says that it was made when a wait ended, not when a record came.
	timed bool
}

func newComparison(examples int) *comparison {
	c := &comparison{examples: examples, seed: maphash.MakeSeed()}
	for side := range c.sides {
		c.sides[side] = rows{c, side, map[identity]row{}, map[record.Position]bool{}}
	}
	return c
}

func (c *comparison) rowsOf(side int) *rows { return &c.sides[side] }

func (r *rows) add(o *operator.Outcome, join *spec.Spec) {
	var id identity
	if len(o.Members) > 0 {
		id.first = o.Members[0].Position
	} else {
		id.rest = maphash.Bytes(r.seed, o.RawKey())*31 + maphash.Comparable(r.seed, o.Window)
	}
	if join.Match == spec.MatchAll {
		for _, m := range o.Members[1:] {
			id.rest = id.rest*31 + maphash.Comparable(r.seed, m.Position)
		}
	}
	r.text, _ = o.AppendRow(r.text[:0], largestRow)
	r.made++
	own := row{number: r.made, sum: maphash.Bytes(r.seed, r.text), timed: join.Match == spec.MatchCollect || spec.Picks(join) || len(o.Missing()) > 0}
	others := r.sides[1-r.side].single
	other, paired := others[id]
	if !paired {
		if len(r.text) > 0 && r.held+len(r.text) <= mostText {
			own.text, r.held = bytes.Clone(r.text), r.held+len(r.text)
		}
		r.single[id] = own
		return
	}
	delete(others, id)
	if r.held -= len(other.text); other.sum == own.sum {
		return
	}
	if r.RowsChanged++; len(r.Examples.Changed) < r.examples && other.text != nil && len(r.text) > 0 {
		var texts [2]json.RawMessage
		texts[r.side], texts[1-r.side] = bytes.Clone(r.text), other.text
		r.Examples.Changed = append(r.Examples.Changed, ChangedRow{texts[before], texts[after]})
	}
}

func (r *rows) noteWaiting(core form.Operator) {
	for held := range form.HeldBy(core) {
		if !held.Settled {
			r.waiting[held.Position] = true
		}
	}
}

// settle counts the rows that are left, once no pair can come for them.
func (c *comparison) settle() {
	c.RowsLost += c.sides[before].settleAs(&c.Examples.Lost)
	c.RowsGained += c.sides[after].settleAs(&c.Examples.Gained)
	for _, side := range c.sides {
		clear(side.single)
		clear(side.waiting)
	}
	c.held = 0
}

func (r *rows) settleAs(examples *[]json.RawMessage) uint64 {
	maps.DeleteFunc(r.single, func(id identity, own row) bool {
		undecided := own.timed && r.sides[1-r.side].waiting[id.first]
		if undecided {
			r.RowsUndecided++
		}
		return undecided
	})
	for _, own := range slices.SortedFunc(maps.Values(r.single), func(a, b row) int { return cmp.Compare(a.number, b.number) }) {
		if own.text != nil && len(*examples) < r.examples {
			*examples = append(*examples, own.text)
		}
	}
	return uint64(len(r.single))
}

package window

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/jetjoin/jetjoin/internal/parse/wire"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/expr"
)

// folds are the join's folds, and work on a running value of each at once.
//
// A stored value has its fold's tag, so that it can be read whatever has become of the join file since.
// A fold that is new since then has missed the records so far, and its value is unknown.
type folds struct {
	*record.WindowPlan
	foldsState
	tags   []int64 // by place
	places map[int64]int
	grow   bool // some value may grow with every record
}

// foldsState is what a snapshot has of [folds].
type foldsState struct {
	// Settings counts the settings that the shard has had.
	Settings int `json:"settings"`
	// Since has, for each fold by its identity, the settings since which the join has had it. So a fold that was
	// removed and added again has a new tag, and its earlier values, which have missed records, are not used.
	Since map[string]int `json:"since"`
}

func newFolds(plan *record.WindowPlan, before foldsState) *folds {
	f := &folds{WindowPlan: plan, foldsState: foldsState{before.Settings + 1, map[string]int{}}, places: map[int64]int{}}
	for place, fold := range plan.Folds {
		since, known := before.Since[fold.Identity]
		if !known {
			since = f.Settings
		}
		h := fnv.New64a()
		fmt.Fprint(h, since, " ", fold.Identity)
		tag := int64(h.Sum64())
		f.Since[fold.Identity], f.tags, f.places[tag], f.grow = since, append(f.tags, tag), place, f.grow || fold.Grows()
	}
	return f
}

// newSlice returns a slice with no records.
func (f *folds) newSlice(first, last int64) slice {
	return slice{first: first, last: last, values: make([]expr.Running, len(f.Folds)), cost: f.emptyCost()}
}

func (f *folds) emptyCost() int64 {
	const own = 64
	return int64(own + len(f.Folds)*new(expr.Running).Size())
}

// arrival is a record that its source's folds have just taken.
type arrival struct {
	expr.Rank
	folds   []*record.Fold
	retried bool
}

// admits returns why the record cannot be added to a slice's values, or nil.
func (a arrival) admits(s *slice) *refusal {
	for _, f := range a.folds[1:] {
		if err := f.Admits(&s.values[f.Place]); err != nil {
			return &refusal{record.Invalid, f.Refusal(err).Error()}
		}
	}
	return nil
}

// isNewKindTo reports whether a slice that shares a window with s might refuse the record, though s admits it.
func (a arrival) isNewKindTo(s *slice) bool {
	for _, f := range a.folds[1:] {
		if f.IsNewKindTo(&s.values[f.Place]) {
			return true
		}
	}
	return false
}

// addTo adds the record to a slice of a group.
func (a arrival) addTo(g *group, s *slice) {
	grown := 0
	for _, f := range a.folds {
		r := &s.values[f.Place]
		before := r.Size()
		f.Add(r, a.Rank)
		grown += r.Size() - before
	}
	s.cost, g.cost = s.cost+int64(grown), g.cost+int64(grown)
}

// merge adds other running values to into. An error's text is the detail of a dead letter.
func (f *folds) merge(into, other []expr.Running) error {
	for place, fold := range f.Folds {
		if err := fold.Merge(&into[place], &other[place]); err != nil {
			return fold.Refusal(err)
		}
	}
	return nil
}

// canMerge returns the error that merge would, and changes nothing.
func (f *folds) canMerge(a, b []expr.Running) error {
	for place, fold := range f.Folds {
		if fold.Grows() {
			continue
		}
		var trial expr.Running
		for _, values := range [...][]expr.Running{a, b} {
			if err := fold.Merge(&trial, &values[place]); err != nil {
				return fold.Refusal(err)
			}
		}
	}
	return nil
}

func (f *folds) appendValues(dst []byte, values []expr.Running) []byte {
	dst = wire.AppendInts(dst, int64(len(values)))
	for place := range values {
		dst = values[place].Append(wire.AppendInts(dst, f.tags[place]))
	}
	return dst
}

func (f *folds) readValues(in *wire.Reader) []expr.Running {
	values := make([]expr.Running, len(f.Folds))
	for place := range values {
		values[place] = expr.Unknown()
	}
	for range in.Count() {
		place, known := f.places[in.Int()]
		if value := expr.ReadRunning(in); known {
			values[place] = value
		}
	}
	for place, fold := range f.Folds {
		if count := &values[fold.Source]; count.Known() && count.Count() == 0 { // there was no record to miss
			values[place].Clear()
		}
	}
	return values
}

// packed is a window as one JSON record. A row has that form while it waits for a table, and in a dead letter.
type packed struct {
	Start  time.Time                  `json:"start"`
	End    time.Time                  `json:"end"`
	Values map[string]json.RawMessage `json:"values"`
	// State is all that the row is made from. The other fields are for people.
	State []byte `json:"state"`
}

func (f *folds) pack(row *record.WindowRow) []byte {
	var final int64
	if row.Final {
		final = 1
	}
	state := wire.AppendInts(wire.AppendBytes(nil, row.Key), int64(row.Bare), row.Start, row.End, final)
	data, _ := json.Marshal(packed{time.Unix(0, row.Start).UTC(), time.Unix(0, row.End).UTC(), f.describe(row.Values), f.appendValues(state, row.Values)})
	return data
}

// unpack is the reverse of pack.
func (f *folds) unpack(data []byte) (_ *record.WindowRow, ok bool) {
	var p struct{ State []byte }
	if json.Unmarshal(data, &p) != nil {
		return nil, false
	}
	in := wire.NewReader(p.State)
	row := &record.WindowRow{Key: in.Bytes(), Bare: uint64(in.Int()), Start: in.Int(), End: in.Int(), Final: in.Int() != 0, Values: f.readValues(in)}
	return row, in.Done()
}

// describe returns each running value by its fold's spelling, but for those that may be long.
func (f *folds) describe(values []expr.Running) map[string]json.RawMessage {
	described := map[string]json.RawMessage{}
	for place, fold := range f.Folds {
		if fold.Grows() {
			continue
		}
		if v, err := fold.Result(&values[place]); err == nil {
			described[fold.String()] = v.AppendJSON(nil)
		}
	}
	return described
}

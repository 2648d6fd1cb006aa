package window

import (
	"encoding/json"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Open is a window that is yet to close. It shares no memory with its [Join].
type Open struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// HeldUntil is set if the window came late, and so closes at this log time and not by the clock.
	HeldUntil time.Time `json:"held_until,omitzero"`
	// Records counts the records so far, by the name of their source.
	Records map[string]int64 `json:"records"`
	// Row is the row so far, whatever the join's where says of it. A table that lacks the key gives nulls.
	// If there is no row, Problem says why.
	Row     json.RawMessage `json:"row,omitempty"`
	Problem string          `json:"problem,omitempty"`
}

// OpenWindows returns a key's open windows, earliest first. It changes no outcome, but must not be called from emit.
func (j *Join) OpenWindows(key []string) (open []Open) {
	g := j.groups.peek(record.JoinKey(key))
	if g == nil {
		return nil
	}
	for e := range j.shape.open(g) {
		w := Open{Start: time.Unix(0, e.start).UTC(), End: time.Unix(0, e.end).UTC(), HeldUntil: clock.Time(e.hold), Records: map[string]int64{}}
		row, err := j.rows.gather(g, e, false)
		for source := range j.join.Sources {
			w.Records[j.join.Sources[source].Name] = row.Values[source].Count()
		}
		if err == nil {
			w.Row, err = j.rowSoFar(row)
		}
		if err != nil {
			w.Problem = err.Error()
		}
		open = append(open, w)
	}
	return open
}

func (j *Join) rowSoFar(row *record.WindowRow) ([]byte, error) {
	o := j.out.beginRow(row)
	j.folds.Show(row)
	o.date = min(row.End-1, max(j.clock.Now, row.Start))
	order, _ := j.reader.LookupOrder()
	for _, place := range order {
		j.tables.Ask(j.tables.At(place), rowValues{o}, 0, j.clock.Moment())
	}
	if _, err := j.reader.Screen(rowValues{o}); err != nil {
		return nil, err
	}
	if err := j.reader.Compute(); err != nil {
		return nil, err
	}
	text, _ := o.AppendRow(nil, math.MaxInt)
	return text, nil
}

package status

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// View has the counts of a view's keys, and of what it has given.
type View struct {
	tablestats.View
	// Given counts each time that a row was given, and Removals each time that one was removed.
	Given    uint64 `json:"given"`
	Removals uint64 `json:"removals"`
}

// countView adds up the marks of a view's shards. It must follow [Totals.count].
func (t *Totals) countView(join *spec.Spec, marks ...*mark.Mark) {
	if spec.FormOf(join) != spec.FormView {
		return
	}
	t.View = new(View)
	for _, m := range marks {
		t.View.Add(m.View)
		t.View.Given += m.Counts.GivenRows()
		t.View.Removals += m.Counts.Removals
		if len(m.Counts.Tables) == 0 {
			continue
		}
		first := &m.Counts.Tables[0] // under whose name the letters of rows are stored
		for reason, letters := range first.Letters() {
			t.DeadRows[mark.Reasons[reason]] += letters - first.Dead[reason]
		}
	}
}

// String says how many rows exist, and why other keys have none.
func (v *View) String() string {
	text := fmt.Sprintf("%s exist, %s given, %s removed", term.Count(uint64(v.Rows)), term.Count(v.Given), term.Count(v.Removals))
	if v.Settling > 0 {
		text += ", " + term.Count(uint64(v.Settling)) + " settling"
	}
	if others := counted(part{uint64(v.Lacking), "lacking a required table"}, part{uint64(v.Filtered), "filtered"}, part{uint64(v.Failed), "failed"}); others != "" {
		text += "; keys with no row: " + others
	}
	return text
}

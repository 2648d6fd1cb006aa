package once

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/spec"
)

func (r *Result) isView() bool { return spec.FormOf(r.join) == spec.FormView }

// viewRows returns the summary's line about a view's rows.
func (r *Result) viewRows() string {
	v := r.mark.View
	line := fmt.Sprintf("rows: %d", v.Rows)
	if others := ifAny(uint64(v.Lacking), "lacking a required table") + ifAny(uint64(v.Filtered), "filtered") + dead(r.mark.Counts.Tables[0].DeadRows); others != "" {
		line += ", besides" + others[len(","):]
	}
	return line
}

// viewEmptiness warns of a view whose lookups never succeed.
func (r *Result) viewEmptiness() []string {
	if v := r.mark.View; v.Rows+v.Filtered == 0 && v.Lacking > 0 {
		return []string{"no rows: every key lacks a required table, so check that each by is spelled and valued like its table's key, or make the table optional"}
	}
	return nil
}

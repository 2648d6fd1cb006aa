package explain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/view"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// ViewRow says whether a view has a row for a key.
type ViewRow struct {
	// State is "exists", "absent", "lacking", "filtered", "failed" or "unknown".
	State   string `json:"state"`
	Excerpt string `json:"excerpt,omitempty"`
	// Lacks is the lookup that found nothing, in the state "lacking".
	Lacks *Lookup `json:"lacks,omitempty"`
	// Altered tells of the last change that the output shows, and Pending of a later one that it does not show yet.
	Altered string `json:"altered,omitempty"`
	Pending string `json:"pending,omitempty"`
	Hint    string `json:"hint,omitempty"`
}

var stateNames = map[view.State]string{view.Exists: "exists", view.Absent: "absent", view.Lacking: "lacking", view.Filtered: "filtered", view.Failed: "failed"}

func (r *ViewRow) lines() []string {
	return slices.Concat([]string{r.Excerpt}, prefixed("last altered when ", r.Altered),
		prefixed("not given yet: it waits for settle, or for a table to load, since ", r.Pending), []string{r.Hint})
}

// tellOfView returns the reports about keys of a view. They come from the committed state alone, since
// a view's row does not depend on earlier changes.
func (q *search) tellOfView(ctx context.Context) (reports []*Report, err error) {
	if q.status, err = health.Check(ctx, q.store); err != nil {
		return nil, err
	}
	told := map[*story]*Report{}
	for number, h := range q.searchedShards {
		err := q.inspect(ctx, number, func(_ *mark.Mark, op form.Operator, damage *replay.Damage) error {
			v, _ := op.(*view.View)
			h.damage = damage
			for _, st := range q.stories {
				if st.shard == number {
					told[st] = q.tellOfRow(v, h, st)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, st := range q.stories {
		reports = append(reports, told[st])
	}
	return reports, nil
}

// tellOfRow says whether a key has a row, and why. v is nil if the shard is damaged, or has never started.
func (q *search) tellOfRow(v *view.View, h *searchedShard, st *story) *Report {
	report := q.newReport(st)
	if h.damage != nil {
		report.Summary, report.View = "unknown", &ViewRow{State: "unknown"}
		return report
	} else if v == nil {
		report.Summary, report.View = "no row, because the shard has read nothing yet", &ViewRow{State: stateNames[view.Absent]}
		return report
	}
	join, c := v.Spec(), v.Current(st.key)
	first, row := join.Tables[0].Name, &ViewRow{State: stateNames[c.State], Excerpt: excerpt(c.Row)}
	if report.Summary, report.View = "has a row", row; c.State != view.Exists {
		report.Summary = whyNoRow(first, &c)
	}
	if c.State == view.Lacking {
		row.Lacks = &Lookup{Table: c.Lacked, Key: c.LackedKey}
	}
	if c.AlteredBy != nil {
		row.Altered = changeText(join, c.AlteredBy)
	}
	if c.TouchedBy != nil {
		row.Pending = changeText(join, c.TouchedBy)
	}
	if c.State == view.Absent {
		row.Hint = fmt.Sprintf("worker explain --table %s shows the key's changes, such as a delete", first)
	} else {
		report.Entries = []Entry{entryOf(v, tableKey{first, st.key}, q.status.Time)}
	}
	return report
}

func whyNoRow(first string, c *view.Current) string {
	switch {
	case c.State == view.Absent:
		return fmt.Sprintf("no row, because table %s lacks the key", first)
	case c.State == view.Lacking && c.LackedKey == nil:
		return fmt.Sprintf("no row, because the key to look up in table %s is null, and that table is not optional", c.Lacked)
	case c.State == view.Lacking:
		return fmt.Sprintf("no row, because table %s lacks the key %s, and is not optional", c.Lacked, Key(c.LackedKey))
	}
	return "no row, because " + c.Why
}

func changeText(join *spec.Spec, c *view.Change) string {
	table := "table " + join.Tables[c.Table].Name
	entry := fmt.Sprintf("key %s of %s", Key(c.Key()), table)
	text := map[view.ChangeKind]string{
		view.Written: entry + " was written", view.Deleted: entry + " was deleted", view.Expired: entry + " expired",
		view.Left:      entry + " was deleted or moved to another row",
		view.Truncated: table + " was truncated", view.Reloaded: table + " was loaded again",
		view.Reconfigured: "the settings changed", view.Requested: "the row was asked for again",
	}[c.Kind]
	if c.Stored != 0 {
		text += ", at " + moment(time.Unix(0, c.Stored))
	}
	if c.Position.Seq != 0 {
		text += " (" + position(c.Position) + " in the log)"
	}
	return text
}

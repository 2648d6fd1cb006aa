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

// tellOfView returns the lines about keys of a view. They come from the committed state alone, since
// a view's row does not depend on earlier changes.
func (q *search) tellOfView(ctx context.Context) (lines []string, err error) {
	if q.status, err = health.Check(ctx, q.store); err != nil {
		return nil, err
	}
	told := map[*story][]string{}
	for number, h := range q.searchedShards {
		err := q.inspect(ctx, number, func(_ *mark.Mark, op form.Operator, damage *replay.Damage) error {
			v, _ := op.(*view.View)
			h.damage = damage
			for _, st := range q.stories {
				if st.shard == number {
					told[st] = slices.Concat(viewLines(v, h, st), q.notes(st, h))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, st := range q.stories {
		lines = append(append(lines, ""), told[st]...)
	}
	return lines[1:], nil
}

// viewLines says whether a key has a row, and why. v is nil if the shard is damaged, or has never started.
func viewLines(v *view.View, h *searchedShard, st *story) []string {
	heading := fmt.Sprintf("key %s, shard %d: ", st.key, st.shard)
	if h.damage != nil {
		return []string{heading + "unknown"}
	} else if v == nil {
		return []string{heading + "no row, because the shard has read nothing yet"}
	}
	join, c := v.Spec(), v.Current(st.key)
	first := join.Tables[0].Name
	lines := []string{heading + whyNoRow(first, &c)}
	if c.State == view.Exists {
		lines = []string{heading + "has a row", "  " + excerpt(c.Row)}
	}
	if c.AlteredBy != nil {
		lines = append(lines, "  last altered when "+changeText(join, c.AlteredBy))
	}
	if c.TouchedBy != nil {
		lines = append(lines, "  not given yet: it waits for settle, or for a table to load, since "+changeText(join, c.TouchedBy))
	}
	if c.State == view.Absent {
		return append(lines, fmt.Sprintf("  worker explain --table %s shows the key's changes, such as a delete", first))
	}
	return slices.Concat(lines, []string{""}, entryOf(v, tableKey{first, st.key}).lines())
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

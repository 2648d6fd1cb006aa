package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Text returns the report as tables, safe for a terminal. What needs someone to
// act comes last, where it stays in view.
func (r *Report) Text() string {
	sections := []string{r.heading(), r.shardTable(), r.sourceTable()}
	if r.Router != nil {
		sections = append(sections, r.Router.table())
	}
	if notes := r.notes(); len(notes) > 0 {
		sections = append(sections, lines(notes...))
	}
	return strings.Join(append(sections, r.verdict()), "\n")
}

func (r *Report) heading() string {
	return lines(
		fmt.Sprintf("join %s at %s", r.Join, r.Time.Format(time.RFC3339)),
		"workers: "+cmp.Or(strings.Join(r.Workers, ", "), "none"),
		fmt.Sprintf("rows: %s, backlog: %s, waiting: %s", count(r.Rows), count(r.Backlog), count(r.Waiting)),
	)
}

func (r *Report) shardTable() string {
	rows := [][]string{{"SHARD", "OWNER", "BACKLOG", "WAITING", "OLDEST", "HELD", "ROWS"}}
	timed := false
	for _, s := range r.Shards {
		owner, oldest := cmp.Or(s.Owner, "-"), "-"
		if s.Stopped != "" {
			owner += " (stopped)"
		}
		if s.OldestSeconds > 0 {
			oldest = describe.Duration(time.Duration(s.OldestSeconds) * time.Second)
		}
		row := []string{fmt.Sprint(s.Shard), owner, count(s.Backlog), count(s.Waiting), oldest, humanize.Bytes(uint64(s.HeldBytes)), count(s.Rows)}
		if !s.Clock.IsZero() {
			row, timed = append(row, s.Clock.Format(time.RFC3339)), true
		}
		rows = append(rows, row)
	}
	if timed {
		rows[0] = append(rows[0], "CLOCK")
	}
	return table(rows)
}

func (r *Report) sourceTable() string {
	rows := [][]string{{"SOURCE", "IN", "WAITING", "JOINED", "DROPPED", "FILTERED", "DEAD"}}
	for _, s := range r.Sources {
		rows = append(rows, []string{s.Name, count(s.In), count(s.Waiting), count(s.Joined), count(s.Dropped), count(s.Filtered), s.deadByReason()})
	}
	if !slices.ContainsFunc(r.Sources, func(s Source) bool { return s.Filtered > 0 }) {
		column := slices.Index(rows[0], "FILTERED")
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	return table(rows)
}

func (s *Source) deadByReason() string {
	var total uint64
	var reasons []string
	for _, reason := range mark.Reasons {
		if n := s.Dead[reason]; n > 0 {
			total, reasons = total+n, append(reasons, count(n)+" "+string(reason))
		}
	}
	if total == 0 {
		return "0"
	}
	return fmt.Sprintf("%s (%s)", count(total), strings.Join(reasons, ", "))
}

func (r *Router) table() string {
	rows := [][]string{{"SOURCE", "STREAM", "ROUTER", "BACKLOG", "MISSED"}}
	for _, s := range r.Sources {
		rows = append(rows, []string{s.Name, s.Stream, cmp.Or(r.Owner, "-"), count(s.Backlog), count(s.Missed)})
	}
	return table(rows)
}

// notes are what is worth knowing and is no problem now.
func (r *Report) notes() (notes []string) {
	for _, s := range r.Sources {
		if s.Lost > 0 {
			notes = append(notes, fmt.Sprintf("source %s: outside damage destroyed %s of its waiting records", s.Name, count(s.Lost)))
		}
	}
	for _, s := range r.routed() {
		if s.Missed > 0 {
			notes = append(notes, fmt.Sprintf("source %s: stream %s deleted %s of its messages before the router read them: raise its limits",
				s.Name, s.Stream, count(s.Missed)))
		}
		if s.Unsure > 0 {
			notes = append(notes, fmt.Sprintf("source %s: stream %s deleted %s of its messages before the router came to them, and the router cannot tell whether they were this source's",
				s.Name, s.Stream, count(s.Unsure)))
		}
		if s.Uncounted != "" {
			notes = append(notes, fmt.Sprintf("source %s: the router cannot tell whether it misses messages from the middle of stream %s, because %s", s.Name, s.Stream, s.Uncounted))
		}
	}
	return append(notes, r.Rules.Notes()...)
}

func (r *Report) verdict() string {
	verdict := []string{"health: " + string(r.Health)}
	for _, p := range r.Problems {
		verdict = append(verdict, p.Kind+": "+p.Detail, "  "+p.Remedy)
	}
	return lines(verdict...)
}

func count(n uint64) string { return humanize.Comma(int64(n)) }

func lines(texts ...string) string {
	var out strings.Builder
	for _, text := range texts {
		out.WriteString(term.Text(text) + "\n")
	}
	return out.String()
}

func table(rows [][]string) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = term.Text(cell)
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a Builder cannot fail
	return out.String()
}

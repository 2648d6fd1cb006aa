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
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Text returns the report as tables, safe for a terminal. What needs someone to
// act comes last, where it stays in view.
func (r *Report) Text() string {
	sections := append([]string{r.heading(), r.shardTable()}, r.usageTable()...)
	if len(r.Sources) > 0 {
		sections = append(sections, r.sourceTable())
	}
	if len(r.Tables) > 0 {
		sections = append(sections, r.lookupTable(), r.changeTable())
	}
	if r.Router != nil {
		sections = append(sections, r.Router.table())
	}
	if len(r.Forwarders()) > 0 {
		sections = append(sections, r.forwardersTable())
	}
	if notes := r.notes(); len(notes) > 0 {
		sections = append(sections, lines(notes...))
	}
	return strings.Join(append(sections, r.verdict()), "\n")
}

func (r *Report) heading() string {
	rows := term.Count(r.Rows)
	if others := counted(part{r.RowsFiltered, "filtered"}, part{total(r.DeadRows), "dead"}); others != "" {
		rows += " (and " + others + ")"
	}
	backlog := term.Count(r.TotalBacklog)
	if r.TotalBacklog > r.Backlog {
		backlog += " (" + counted(part{r.RouterBacklog(), "at the router"}, part{r.Backlog, "in the logs"}, part{r.ForwarderBacklog(), "to send"}) + ")"
	}
	figures := fmt.Sprintf("rows: %s, backlog: %s, waiting: %s", rows, backlog, term.Count(r.Waiting))
	if r.DeadLetters > 0 {
		figures += ", dead letters: " + term.Count(r.DeadLetters)
	}
	heading := []string{
		fmt.Sprintf("join %s at %s", r.Join, r.Time.Format(time.RFC3339)),
		"file: " + r.File,
		"workers: " + cmp.Or(strings.Join(r.Workers, ", "), "none"),
		figures,
	}
	if r.View != nil {
		heading = append(heading, "view's rows: "+r.View.String())
	}
	if r.Windows != nil {
		heading = append(heading, "windows: "+r.Windows.String())
	}
	if r.HeldBackBy != "" {
		heading = append(heading, fmt.Sprintf("clock: %s, held back by %s", r.clock(), r.HeldBackBy))
	} else if !r.Clock.IsZero() {
		heading = append(heading, "clock: "+r.clock())
	}
	return lines(heading...)
}

func (t EventTime) clock() string {
	if t.Clock.IsZero() {
		return "-"
	}
	return t.Clock.Format(time.RFC3339)
}

func (r *Report) shardTable() string {
	rows := [][]string{{"SHARD", "OWNER", "BACKLOG", "WAITING", "OLDEST", "HELD", "ROWS", "CLOCK", "FILE"}}
	for _, s := range r.Shards {
		owner, oldest := cmp.Or(s.Owner, "-"), "-"
		if s.Stopped != "" {
			owner += " (stopped)"
		}
		if s.OldestSeconds > 0 {
			oldest = spec.DurationText(time.Duration(s.OldestSeconds) * time.Second)
		}
		rows = append(rows, []string{
			fmt.Sprint(s.Shard), owner, term.Count(s.Backlog), term.Count(s.Waiting), oldest, humanize.Bytes(uint64(s.HeldBytes)), term.Count(s.Rows),
			s.clock(), cmp.Or(s.File, "-"),
		})
	}
	omit(rows, "CLOCK", "-")
	omit(rows, "FILE", "-", r.File)
	return table(rows)
}

func (r *Report) sourceTable() string {
	rows := [][]string{{"SOURCE", "IN", "WAITING", "JOINED", "DROPPED", "FILTERED", "REPEATED", "DEAD", "ROWS WITHOUT"}}
	for _, s := range r.Sources {
		rows = append(rows, []string{
			s.Name, term.Count(s.In), term.Count(s.Waiting), term.Count(s.Joined), term.Count(s.Dropped), term.Count(s.Filtered), term.Count(s.Repeated), byReason(s.Dead), term.Count(s.Absent),
		})
	}
	omit(rows, "FILTERED", "0")
	omit(rows, "REPEATED", "0")
	omit(rows, "ROWS WITHOUT", "0")
	return table(rows)
}

// omit takes a column out of a table if all its cells have one of the usual values.
func omit(rows [][]string, heading string, usual ...string) {
	column := slices.Index(rows[0], heading)
	if !slices.ContainsFunc(rows[1:], func(row []string) bool { return !slices.Contains(usual, row[column]) }) {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
}

// part is a count of some of a whole, and the words that follow the count.
type part struct {
	n     uint64
	label string
}

// counted lists the parts that are not zero: "4 timeout, 1 no_key".
func counted(parts ...part) string {
	var texts []string
	for _, p := range parts {
		if p.n > 0 {
			texts = append(texts, term.Count(p.n)+" "+p.label)
		}
	}
	return strings.Join(texts, ", ")
}

func byReason(dead map[record.Reason]uint64) string {
	if total(dead) == 0 {
		return "0"
	}
	var reasons []part
	for _, reason := range mark.Reasons {
		reasons = append(reasons, part{dead[reason], string(reason)})
	}
	return fmt.Sprintf("%s (%s)", term.Count(total(dead)), counted(reasons...))
}

func (r *Report) lookupTable() string {
	rows := [][]string{{"TABLE", "KEPT", "KEYS", "VERSIONS", "SIZE", "HITS", "MISSES", "ROWS DROPPED", "ROWS WAITING"}}
	for _, t := range r.Tables {
		kept := "divided"
		if t.Copied {
			kept = "copied"
		}
		if t.Full {
			kept += " (full)"
		} else if t.Loading {
			kept += " (loading)"
		}
		rows = append(rows, []string{
			t.Name, kept, term.Count(t.Keys), term.Count(t.Versions), humanize.Bytes(t.Bytes), term.Count(t.Hits), term.Count(t.Misses), term.Count(t.DroppedRows), term.Count(t.WaitingRows),
		})
	}
	omit(rows, "VERSIONS", "0")
	omit(rows, "ROWS DROPPED", "0")
	if r.View != nil { // which counts keys, and not lookups
		for _, heading := range []string{"HITS", "MISSES", "ROWS WAITING"} {
			omit(rows, heading, "0")
		}
	}
	return table(rows)
}

func (r *Report) changeTable() string {
	rows := [][]string{{"TABLE", "CHANGES", "APPLIED", "FILTERED", "DEAD", "LATE", "LAST CHANGE"}}
	for _, t := range r.Tables {
		last := "-"
		if !t.Changed.IsZero() {
			last = t.Changed.Format(time.RFC3339)
		}
		rows = append(rows, []string{t.Name, term.Count(t.Changes), term.Count(t.Applied), term.Count(t.Filtered), byReason(t.Dead), term.Count(t.LateChanges), last})
	}
	omit(rows, "FILTERED", "0")
	omit(rows, "LATE", "0")
	return table(rows)
}

func (r *Router) table() string {
	rows := [][]string{{"SOURCE", "STREAM", "ROUTER", "BACKLOG", "MISSED"}}
	for _, s := range r.Sources {
		rows = append(rows, []string{s.Name, s.Stream, cmp.Or(r.Owner, "-"), term.Count(s.Backlog), term.Count(s.Missed)})
	}
	return table(rows)
}

// notes returns the facts that are worth knowing, but are not current problems.
func (r *Report) notes() (notes []string) {
	if total(r.DeadRows) > 0 && r.View != nil {
		notes = append(notes, "rows that became dead letters: "+byReason(r.DeadRows))
	} else if total(r.DeadRows) > 0 {
		notes = append(notes, "rows that became dead letters after their records had joined: "+byReason(r.DeadRows))
	}
	for _, s := range r.Sources {
		if s.Recent.TimedOut > 0 {
			notes = append(notes, fmt.Sprintf("source %s: lately, %s of %s timed out", s.Name, term.Count(s.Recent.TimedOut), term.CountOf(s.Recent.Settled, "record")))
		}
		if s.TooLate > 0 {
			notes = append(notes, fmt.Sprintf("source %s: %s arrived after a partner had stopped waiting", s.Name, term.CountOf(s.TooLate, "record")))
		}
		if s.Lost > 0 {
			notes = append(notes, fmt.Sprintf("source %s: outside damage destroyed %s of its waiting records", s.Name, term.Count(s.Lost)))
		}
	}
	if r.Settings != nil && r.Settings.MaxWaiting > 0 && len(r.Shards) > 0 {
		fullest := slices.MaxFunc(r.Shards, func(a, b Shard) int { return cmp.Compare(a.HeldBytes, b.HeldBytes) })
		if percent := 100 * fullest.HeldBytes / r.Settings.MaxWaiting; percent >= 80 {
			notes = append(notes, fmt.Sprintf("shard %d is the fullest, at %d%% of max_waiting", fullest.Shard, percent))
		}
	}
	notes = append(notes, r.passedNotes()...)
	if r.Forgotten > 0 {
		notes = append(notes, fmt.Sprintf("dedupe has forgotten %s early, for max_waiting", term.CountOf(r.Forgotten, "record")))
	}
	for _, s := range r.RoutedSources() {
		if s.Missed > 0 {
			notes = append(notes, fmt.Sprintf("source %s: stream %s deleted %s of its messages before the router read them: raise its limits",
				s.Name, s.Stream, term.Count(s.Missed)))
		}
		if s.Unsure > 0 {
			notes = append(notes, fmt.Sprintf("source %s: stream %s deleted %s of its messages before the router came to them, and the router cannot tell whether they were this source's",
				s.Name, s.Stream, term.Count(s.Unsure)))
		}
		if s.Uncounted != "" {
			notes = append(notes, fmt.Sprintf("source %s: the router cannot tell whether it misses messages from the middle of stream %s, because %s", s.Name, s.Stream, s.Uncounted))
		}
	}
	for _, f := range r.Forwarders() {
		if f.RestsOnWindow != "" {
			notes = append(notes, f.RestsOnWindow)
		}
	}
	for _, d := range r.Departures {
		if d.Silent {
			notes = append(notes, fmt.Sprintf("worker %s fell silent at %s, without handing over", d.ID, d.At.Format(time.RFC3339)))
		}
	}
	if r.ownFile != "" {
		notes = append(notes, fmt.Sprintf("this file, %s, is not the one in force: worker plan -c FILE shows how it differs", r.ownFile))
	}
	if r.unapplied {
		notes = append(notes, "the streams lack the replicas, max_bytes or output.max_age of the workers' file: worker plan -c FILE says which")
	}
	return notes
}

func (r *Report) verdict() string {
	verdict := []string{"health: " + string(r.Health)}
	if r.Phase != nil {
		verdict = slices.Insert(verdict, 0, fmt.Sprintf("%s: %s", r.Phase, r.Phase.Detail))
	}
	for _, p := range r.Problems {
		verdict = append(verdict, p.Kind+": "+p.Detail, "  "+p.Remedy)
	}
	return lines(verdict...)
}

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

package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Unknown is the health of a join whose state cannot be read.
const Unknown status.Health = "unknown"

// Summary is a join's line in a list. Scripts read its JSON form. A field that [status.Report] also
// has means the same in both.
type Summary struct {
	Join   string        `json:"join"`
	Health status.Health `json:"health"`
	// Error says why the health is unknown. There are no figures then.
	Error string `json:"error,omitempty"`
	*Figures
}

// Figures are the most telling parts of a report.
type Figures struct {
	Problems []status.Problem `json:"problems"`
	Phase    *status.Phase    `json:"phase,omitempty"`
	Workers  []string         `json:"workers"`
	Backlog  uint64           `json:"backlog"`
	// RouterBacklog is the messages that are unread in the streams that the join reads.
	RouterBacklog uint64 `json:"router_backlog"`
	// ForwarderBacklog is the rows that wait to be sent to output.subject.
	ForwarderBacklog uint64 `json:"forwarder_backlog"`
	TotalBacklog     uint64 `json:"total_backlog"`
	Waiting          uint64 `json:"waiting"`
	Rows             uint64 `json:"rows"`
	DeadLetters      uint64 `json:"dead_letters"`
}

// Summary returns the gist of a reading.
func (r Reading) Summary() Summary {
	if r.Err != nil {
		return Summary{Join: r.Join, Health: Unknown, Error: r.Err.Error()}
	}
	report := r.Report
	return Summary{Join: r.Join, Health: report.Health, Figures: &Figures{
		Problems: report.Problems, Phase: report.Phase, Workers: report.Workers,
		Backlog: report.Backlog, RouterBacklog: report.RouterBacklog(), ForwarderBacklog: report.ForwarderBacklog(), TotalBacklog: report.TotalBacklog,
		Waiting: report.Waiting, Rows: report.Rows, DeadLetters: report.DeadLetters,
	}}
}

// table has a line for each join, and is safe for a terminal.
func (s Survey) table() string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "JOIN\tHEALTH\tWORKERS\tBACKLOG\tWAITING\tROWS\tDEAD\tPROBLEMS")
	for _, r := range s {
		summary := r.Summary()
		fmt.Fprintf(columns, "%s\t%s\t%s\n", term.Text(summary.Join), summary.Health, strings.Join(summary.cells(), "\t"))
	}
	_ = columns.Flush() // a Builder takes everything
	return out.String()
}

func (f *Figures) cells() (cells []string) {
	if f == nil {
		return slices.Repeat([]string{"-"}, 6)
	}
	for _, n := range []uint64{uint64(len(f.Workers)), f.TotalBacklog, f.Waiting, f.Rows, f.DeadLetters} {
		cells = append(cells, humanize.Comma(int64(n)))
	}
	var kinds []string
	for _, problem := range f.Problems {
		if problem.Join != "" {
			problem.Kind += " (" + term.Text(problem.Join) + ")"
		}
		kinds = append(kinds, problem.Kind)
	}
	if f.Phase != nil {
		kinds = append(kinds, f.Phase.String())
	}
	return append(cells, cmp.Or(strings.Join(slices.Compact(kinds), ", "), "-"))
}

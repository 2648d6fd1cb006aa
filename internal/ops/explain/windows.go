package explain

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/term"
)

// mostWindows is how many of a key's open windows are shown, and how many of its closed ones.
const mostWindows = 20

// windows is what has been found of one key's windows.
type windows struct {
	open []form.OpenWindow
	// closed says what became of the newest windows, by a replay of the log.
	closed []string
	// letters are the newest dead letters that stand for a window.
	letters []string
}

// noteOpenWindows adds a shard's open windows to the stories of its keys.
func (q *search) noteOpenWindows(shard int, core form.Operator) {
	for _, st := range q.stories {
		if st.shard == shard && q.Table == "" {
			st.windows.open = form.OpenWindows(core, st.key)
		}
	}
}

func newest(lines []string, line string) []string {
	return append(lines[max(len(lines)+1-mostWindows, 0):], line)
}

// noteOutcome notes a row of a window, or why there is none.
func (w *windows) noteOutcome(o *operator.Outcome) {
	var what string
	switch table, _ := o.Lacked(); o.Kind {
	case operator.Row:
		row, _ := o.AppendRow(nil, math.MaxInt)
		what = "gave the row " + excerpt(row)
	case operator.FilteredRow:
		what = "was filtered: " + o.WhyFiltered()
	case operator.DroppedRow:
		what = "was dropped: table " + table + " lacked its key, and has unmatched: drop"
	default:
		what = fmt.Sprintf("is dead (%s): %s", o.Reason, o.Detail)
	}
	w.closed = newest(w.closed, "window "+span(time.Unix(0, o.Window.Start), time.Unix(0, o.Window.End))+" "+what)
}

func (w *windows) noteLetter(l *deadletter.Letter) {
	w.letters = newest(w.letters, fmt.Sprintf("a window is dead (%s): %s: %s", l.Reason, l.Detail, excerpt(l.Row[0].Record)))
}

func span(start, end time.Time) string { return moment(start) + " to " + moment(end) }

// lines returns a paragraph about the closed windows, and one for each open window. A replay that
// is not faithful may have missed some of a window's records, so its rows are not shown.
func (w *windows) lines(h *searchedShard) (lines []string) {
	closed := w.letters
	if h.faithful {
		closed = w.closed
	}
	if len(closed) > 0 {
		lines = append([]string{""}, closed...)
	}
	for _, open := range w.open[:min(len(w.open), mostWindows)] {
		var counts []string
		for _, source := range h.join.SourceNames() {
			counts = append(counts, term.CountOf(uint64(open.Records[source]), "record")+" of "+source)
		}
		soFar := "  so far: " + excerpt(open.Row)
		if open.Problem != "" {
			soFar = "  so far it has no row: " + open.Problem
		}
		lines = append(lines, "", "open window "+span(open.Start, open.End)+", with "+english.WordSeries(counts, "and"), soFar, "  "+h.closes(open))
	}
	if more := len(w.open) - mostWindows; more > 0 {
		lines = append(lines, "", "and "+english.Plural(more, "later window", ""))
	}
	return lines
}

func (h *searchedShard) closes(w form.OpenWindow) string {
	switch {
	case !w.HeldUntil.IsZero():
		return "it came late, so it is held until " + moment(w.HeldUntil)
	case h.join.Timed() && h.mark.Clock.IsZero():
		return "it closes by the shard's clock, which starts once every source has been heard or is idle"
	case h.join.Timed():
		return "it closes by the shard's clock, which is at " + moment(h.mark.Clock)
	}
	return "it closes in " + length(w.End.Sub(h.log.Now))
}

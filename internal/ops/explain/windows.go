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

// Windows are a key's newest closed windows, and its first open ones. Later counts the other open ones.
type Windows struct {
	Closed []ClosedWindow `json:"closed,omitempty"`
	Open   []OpenWindow   `json:"open,omitempty"`
	Later  int            `json:"later,omitempty"`
}

// ClosedWindow is what became of a window. Start and End are zero if only its dead letter tells of it.
type ClosedWindow struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Outcome is joined if the window gave a row, and otherwise filtered, dropped or dead.
	Outcome outcome  `json:"outcome"`
	Fate    string   `json:"fate"`
	Lookups []Lookup `json:"lookups,omitempty"`
}

// OpenWindow is a window that is yet to close.
type OpenWindow struct {
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Records []Count   `json:"records"`
	// Excerpt is of the row so far. If there is none, Problem says why.
	Excerpt string `json:"excerpt,omitempty"`
	Problem string `json:"problem,omitempty"`
	Closes  string `json:"closes"`
}

// Count is how many records a source has in a window.
type Count struct {
	Source string `json:"source"`
	Count  uint64 `json:"count"`
}

// windows is what has been found of one key's windows.
type windows struct {
	open []form.OpenWindow
	// closed says what became of the newest windows, by a replay of the log.
	closed []ClosedWindow
	// letters are the newest dead letters that stand for a window.
	letters []ClosedWindow
}

// noteOpenWindows adds a shard's open windows to the stories of its keys.
func (q *search) noteOpenWindows(shard int, core form.Operator) {
	for _, st := range q.stories {
		if st.shard == shard && q.Table == "" {
			st.windows.open = form.OpenWindows(core, st.key)
		}
	}
}

func newest(known []ClosedWindow, next ClosedWindow) []ClosedWindow {
	return append(known[max(len(known)+1-mostWindows, 0):], next)
}

// noteOutcome notes a row of a window, or why there is none.
func (w *windows) noteOutcome(o *operator.Outcome) {
	c := ClosedWindow{Start: time.Unix(0, o.Window.Start).UTC(), End: time.Unix(0, o.Window.End).UTC()}
	switch table, _ := o.Lacked(); o.Kind {
	case operator.Row:
		row, _ := o.AppendRow(nil, math.MaxInt)
		c.Outcome, c.Fate = isJoined, "gave the row "+excerpt(row)
	case operator.FilteredRow:
		c.Outcome, c.Fate = isFiltered, "was filtered: "+o.WhyFiltered()
	case operator.DroppedRow:
		c.Outcome, c.Fate = isDropped, "was dropped: table "+table+" lacked its key, and has unmatched: drop"
	default:
		c.Outcome, c.Fate = isDead, fmt.Sprintf("is dead (%s): %s", o.Reason, o.Detail)
	}
	for _, asked := range o.Lookups() {
		c.Lookups = append(c.Lookups, Lookup{Table: asked.Table, Key: asked.Key, Found: asked.Found, Changed: asked.Changed.UTC()})
	}
	w.closed = newest(w.closed, c)
}

func (w *windows) noteLetter(l *deadletter.Letter) {
	w.letters = newest(w.letters, ClosedWindow{Outcome: isDead, Fate: fmt.Sprintf("is dead (%s): %s: %s", l.Reason, l.Detail, excerpt(l.Row[0].Record))})
}

func span(start, end time.Time) string { return moment(start) + " to " + moment(end) }

// tell leaves out the rows of a replay that is not faithful, which may have missed some of a window's records.
func (w *windows) tell(h *searchedShard) Windows {
	told := Windows{Closed: w.letters, Later: max(len(w.open)-mostWindows, 0)}
	if h.faithful {
		told.Closed = w.closed
	}
	for _, open := range w.open[:len(w.open)-told.Later] {
		o := OpenWindow{Start: open.Start, End: open.End, Excerpt: excerpt(open.Row), Problem: open.Problem, Closes: h.closes(open)}
		for _, source := range h.join.SourceNames() {
			o.Records = append(o.Records, Count{source, uint64(open.Records[source])})
		}
		told.Open = append(told.Open, o)
	}
	return told
}

// lines returns a paragraph about the closed windows, and one for each open window.
func (w *Windows) lines() (lines []string) {
	if len(w.Closed) > 0 {
		lines = append(lines, "")
	}
	for _, closed := range w.Closed {
		if closed.End.IsZero() {
			lines = append(lines, "a window "+closed.Fate)
		} else {
			lines = append(lines, "window "+span(closed.Start, closed.End)+" "+closed.Fate)
		}
		for _, l := range closed.Lookups {
			lines = append(lines, "  looked up: "+l.String())
		}
	}
	for _, open := range w.Open {
		var counts []string
		for _, c := range open.Records {
			counts = append(counts, term.CountOf(c.Count, "record")+" of "+c.Source)
		}
		soFar := "  so far: " + open.Excerpt
		if open.Problem != "" {
			soFar = "  so far it has no row: " + open.Problem
		}
		lines = append(lines, "", "open window "+span(open.Start, open.End)+", with "+english.WordSeries(counts, "and"), soFar, "  "+open.Closes)
	}
	if w.Later > 0 {
		lines = append(lines, "", "and "+english.Plural(w.Later, "later window", ""))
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

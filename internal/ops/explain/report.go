package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
)

// Report is the story of one key. Its JSON form is for programs, and [Keys] tells it to people.
// It holds users' text.
type Report struct {
	Key   Key    `json:"key"`
	Table string `json:"table,omitempty"`
	Shard int    `json:"shard"`
	// Summary ends the story's heading.
	Summary string `json:"summary"`

	// Records are in the order that they arrived. Earlier says that there are more before them.
	Records []Record `json:"records"`
	Earlier bool     `json:"earlier,omitempty"`
	Windows Windows  `json:"windows,omitzero"`
	View    *ViewRow `json:"view,omitempty"`
	// Entries are what the tables hold now for the keys that bear on the story.
	Entries []Entry  `json:"entries"`
	Notes   []string `json:"notes"`
}

// Record is a record, or a table's change, and what became of it.
type Record struct {
	Source string `json:"source"`
	// Seq and Index are its place in the log of Shard or, if it has reached no log, in Stream.
	Shard  *int   `json:"shard,omitempty"`
	Stream string `json:"stream,omitempty"`
	Seq    uint64 `json:"seq"`
	Index  uint32 `json:"index"`
	// WholeRow says that this stands for all the records of a row that was retried.
	WholeRow bool      `json:"whole_row,omitempty"`
	Dated    time.Time `json:"dated,omitzero"`
	Stored   time.Time `json:"stored"`
	FedAgain time.Time `json:"fed_again,omitzero"`
	Excerpt  string    `json:"excerpt,omitempty"`

	// Outcome has the words that Fate starts with, after any "probably".
	Outcome  outcome `json:"outcome"`
	Probably bool    `json:"probably,omitempty"`
	Fate     string  `json:"fate"`
	// Reason is that of its dead letter.
	Reason record.Reason `json:"reason,omitempty"`
	// Missing names the sources that it waits for until Until, or has given up waiting for.
	Missing []string  `json:"missing,omitempty"`
	Until   time.Time `json:"until,omitzero"`

	Lookups []Lookup `json:"lookups,omitempty"`
	// Rows has a sentence for each of the first few of its rows that were not stored.
	Rows   []string `json:"rows,omitempty"`
	Causes []string `json:"causes,omitempty"`
}

// Lookup is what a row asked of a table.
type Lookup struct {
	Table string `json:"table"`
	Key   Key    `json:"key"` // nil for a null key
	Found bool   `json:"found"`
	// Changed is when what was found was stored.
	Changed  time.Time `json:"changed,omitzero"`
	Probably bool      `json:"probably,omitempty"`
}

// linesOf returns the stories as text, with an empty line between two.
func linesOf(reports []*Report) (lines []string) {
	for i, r := range reports {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, r.lines()...)
	}
	return lines
}

// lines returns a heading, a paragraph a record, and then whatever else bears on the key.
func (r *Report) lines() []string {
	of := ""
	if r.Table != "" {
		of = " of table " + r.Table
	}
	lines := []string{fmt.Sprintf("key %s%s, shard %d: %s", r.Key, of, r.Shard, r.Summary)}
	if r.View != nil {
		lines = append(lines, indented(r.View.lines()...)...)
	}
	for _, rec := range r.Records {
		lines = append(append(lines, "", rec.heading(r.Shard)), indented(rec.lines()...)...)
	}
	lines = append(lines, r.Windows.lines()...)
	for _, e := range r.Entries {
		lines = append(append(lines, ""), e.lines()...)
	}
	if len(r.Notes) > 0 {
		lines = append(lines, "")
	}
	return append(lines, prefixed("note: ", r.Notes...)...)
}

func (r *Record) heading(keysShard int) string {
	text := r.Source + " " + position(record.Position{Seq: r.Seq, Index: r.Index})
	switch {
	case r.Shard == nil:
		text = fmt.Sprintf("%s, at %d in stream %s", r.Source, r.Seq, r.Stream)
	case r.WholeRow:
		text = "the row of " + text
	case *r.Shard != keysShard:
		text += " of shard " + strconv.Itoa(*r.Shard)
	}
	if !r.Dated.IsZero() {
		text += ", dated " + moment(r.Dated)
	}
	text += ", stored " + moment(r.Stored)
	if !r.FedAgain.IsZero() {
		text += ", fed again " + moment(r.FedAgain)
	}
	return text
}

func (r *Record) lines() []string {
	var lookups []string
	for _, l := range r.Lookups {
		lookups = append(lookups, l.String())
	}
	verb := "looked up: "
	if len(lookups) > 0 && r.Lookups[0].Probably {
		verb = "probably " + verb
	}
	return slices.Concat([]string{r.Excerpt, r.Fate}, prefixed(verb, strings.Join(lookups, "; ")), r.Rows, prefixed("cause: ", r.Causes...))
}

func (l Lookup) String() string {
	switch {
	case l.Key == nil:
		return l.Table + " by a null key"
	case !l.Found:
		return fmt.Sprintf("%s %s, not found", l.Table, l.Key)
	default:
		return fmt.Sprintf("%s %s, as stored %s", l.Table, l.Key, moment(l.Changed))
	}
}

// prefixed returns each text that is not empty, after a prefix.
func prefixed(prefix string, texts ...string) (lines []string) {
	for _, text := range texts {
		if text != "" {
			lines = append(lines, prefix+text)
		}
	}
	return lines
}

func indented(texts ...string) []string { return prefixed("  ", texts...) }

package explain

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is what became of a record's matches.

// company names the records that r joined or, if r is in no row, the records that it matched. It
// returns "" if they are not known, or if there is nothing for r to join.
func (h *searchedShard) company(r *finding) string {
	seen := r.replayed
	partners := seen.partners
	if seen.rows == 0 {
		for _, u := range seen.unmade {
			partners = addPartners(partners, u.partners)
		}
	}
	if len(h.join.Sources) == 1 || r.wholeRow || seen.fate != operator.Row && len(partners) == 0 {
		return ""
	}
	text := with(partners)
	if seen.rows > 1 {
		text += fmt.Sprintf(", in %d rows", seen.rows)
	}
	if len(seen.missing) > 0 {
		text += ", with nothing from " + english.WordSeries(seen.missing, "or")
	}
	return text
}

func with(partners []string) string {
	if len(partners) == 0 {
		return "alone"
	}
	if len(partners) > mostPartners {
		partners = append(slices.Clone(partners[:mostPartners]), "more")
	}
	return "with " + english.WordSeries(partners, "and")
}

// rows returns a line for each of the first few rows of a record that were not stored.
func (h *searchedShard) rows(r *finding) (lines []string) {
	row := func(partners []string) string {
		if h.join.Match != spec.MatchAll || len(partners) == 0 {
			return "its row" // it has only one
		}
		return "its row " + with(partners)
	}
	for _, l := range r.rowLetters {
		lines = append(lines, fmt.Sprintf("%s is dead (%s): %s", row(r.partnersIn(l)), l.Reason, l.Detail))
	}
	for _, u := range r.replayed.unmade {
		switch {
		case u.kind == operator.FilteredRow && h.faithful:
			lines = append(lines, row(u.partners)+" was filtered: "+u.detail)
		case u.kind == operator.FilteredRow:
			lines = append(lines, row(u.partners)+" was probably filtered: "+u.detail)
		case u.kind == operator.DroppedRow:
			lines = append(lines, row(u.partners)+" was dropped: "+u.detail)
		case len(r.rowLetters) == 0:
			lines = append(lines, row(u.partners)+" is dead "+u.detail)
		}
	}
	if len(lines) > mostPartners {
		lines = append(lines[:mostPartners], "more of its rows were not made")
	}
	if r.queued != nil {
		lines = append(lines, r.queued.String())
	}
	return lines
}

func (r *finding) partnersIn(l *deadletter.Letter) (partners []string) {
	for _, p := range l.Records {
		if p.Source != r.source && !r.wholeRow {
			partners = append(partners, p.Source+" "+position(record.Position{Seq: p.Seq, Index: p.Index}))
		}
	}
	return partners
}

func (w *queued) String() string {
	switch until := moment(w.until); {
	case w.behind:
		return fmt.Sprintf("its row is behind an earlier one of this key, which waits for table %s until %s", w.table, until)
	case w.key == nil:
		return fmt.Sprintf("its row waits until %s for table %s to have a change dated after it", until, w.table)
	default:
		return fmt.Sprintf("its row waits until %s for table %s to have the key %s", until, w.table, w.key)
	}
}

// lookups says what a record's rows found in the tables. A lookup that found nothing is reported
// only if the replay is faithful.
func (h *searchedShard) lookups(r *finding) (lookups []Lookup) {
	for _, l := range r.replayed.lookups {
		if l.Probably = !h.faithful; h.faithful || l.Found {
			lookups = append(lookups, l)
		}
	}
	return lookups
}

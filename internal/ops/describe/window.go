package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// windowLines says what the windows of a join are, and what its rows have.
func windowLines(join *spec.Spec) []string {
	fields := strings.Join(join.Select, ", ")
	if names, _ := record.RowFields(join); fields == "" {
		fields = strings.Join(names, ", ")
	}
	lines := []string{"window:  " + windows(join.Window), "row:     " + fields}
	switch {
	case join.Window.Updates > 0 && join.Timed():
		return append(lines, fmt.Sprintf("updates: a window that changes gives a row every %s, and a late record revises it for %s after it has closed",
			spec.DurationText(join.Window.Updates), spec.DurationText(join.Keep)))
	case join.Window.Updates > 0:
		return append(lines, "updates: a window that changes gives a row every "+spec.DurationText(join.Window.Updates))
	case join.Timed():
		return append(lines, "late:    a record whose window has given its row becomes a dead letter")
	}
	return lines
}

func windows(w spec.Window) string {
	if w.Gap > 0 {
		return fmt.Sprintf("a row for each key and session, which ends %s after its last record", spec.DurationText(w.Gap))
	}
	text := "a row for each key and " + spec.LengthText(w.Size, w.Months, w.Weekly)
	if n := spec.WindowsOfRecord(w); n > 1 {
		text += fmt.Sprintf(", starting every %s, so a record is in up to %d", spec.LengthText(w.Every, w.EveryMonths, w.Weekly), n)
	} else {
		text += ", back to back"
	}
	if w.Weekly {
		text += ", from a Monday"
	}
	return text + ", in " + cmp.Or(w.Zone, "UTC")
}

// heldLines says what a window keeps, and which setting makes it keep records.
func heldLines(join *spec.Spec) []string {
	reader, err := record.NewReader(join)
	if err != nil { // the file has been checked
		return nil
	}
	var running, growing []string
	holdsRecords := false
	for _, f := range reader.Window().Folds {
		switch source := join.Sources[f.Source].Name; {
		case f.Lists() && f.ReadsWhole():
			growing = append(growing, fmt.Sprintf("every record of %s, because %s needs them one by one", source, neededBy(reader, f)))
		case f.Lists():
			growing = append(growing, fmt.Sprintf("the field %s of every record, because %s needs them one by one", f, neededBy(reader, f)))
		case f.KeepsTies():
			growing = append(growing, f.String())
		case f.Grows():
			growing = append(growing, "each different value of "+f.String())
		default:
			running = append(running, f.String())
		}
		holdsRecords = holdsRecords || f.Lists() || f.KeepsTies()
	}
	first := "memory:  a window keeps a running value of " + english.WordSeries(running, "and")
	if !holdsRecords {
		first += ", and holds no records"
	}
	for i := range growing {
		growing[i] = "it also holds " + growing[i]
	}
	return append([]string{first}, indented(growing)...)
}

func neededBy(reader *record.Reader, f *record.Fold) string {
	all := reader.Expressions()
	if i := slices.IndexFunc(all, func(e record.Expression) bool { return e.Setting == f.Setting }); i >= 0 {
		return fmt.Sprintf("%s, which is `%s`,", f.Setting, spec.Shorten(all[i].Text))
	}
	return f.Setting
}

// unmatchedInWindow says what becomes of a window that has a source's records, and lacks a required source.
func unmatchedInWindow(join *spec.Spec, source int) string {
	for i, other := range join.Sources {
		switch {
		case i == source || other.Optional:
		case join.Sources[source].Unmatched == spec.UnmatchedDrop:
			return "; a window that lacks a required source is left out and counted"
		default:
			return "; a window that lacks a required source becomes a dead letter"
		}
	}
	return ""
}

// windowTimesAsFields warns of a select that has start or end, as the default row does, and so reads the records' own field.
func windowTimesAsFields(join *spec.Spec) (warnings []string) {
	if spec.FormOf(join) != spec.FormWindow {
		return nil
	}
	known := slices.Clone(spec.RowKey(join))
	for _, input := range spec.Inputs(join) {
		known = slices.Concat(known, input.Fields, input.Columns)
	}
	for _, c := range join.Compute {
		known = append(known, c.Name)
	}
	for _, entry := range join.Select {
		if name, _, _ := strings.Cut(entry, " as "); (name == "start" || name == "end") && !slices.Contains(known, name) {
			warnings = append(warnings, fmt.Sprintf("select: %q gives an array of each record's field %[1]s. "+
				"For the window's own %[1]s, write $window.%[1]s as %[1]s. For the field, write %s:%[1]s", name, join.Sources[0].Name))
		}
	}
	return warnings
}

// ChainWarnings returns what is unlikely to be meant in how some joins read each other.
func ChainWarnings(joins []*spec.Spec) (warnings []string) {
	for _, reader := range joins {
		for _, source := range reader.Sources {
			first := slices.IndexFunc(joins, func(j *spec.Spec) bool { return j.Name == source.From.Join })
			if first >= 0 && joins[first].Window.Updates > 0 && spec.FormOf(reader) == spec.FormWindow {
				warnings = append(warnings, fmt.Sprintf("join %s: source %s gets a record for every update of a window of join %s, "+
					"so a count or a sum has the same input many times: remove updates from that join", reader.Name, source.Name, source.From.Join))
			}
		}
	}
	return warnings
}

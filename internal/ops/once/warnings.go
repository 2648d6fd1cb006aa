package once

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// warnings are of what is likely a mistake, and of where a live run may differ.
func (r *Result) warnings() (lines []string) {
	for _, text := range slices.Concat(describe.FieldWarnings(r.join), r.emptiness(), r.replaced.warnings(r.join), r.untried(), r.absentFields(), r.typeDoubts()) {
		lines = append(lines, "warning: "+text)
	}
	return lines
}

func (r *Result) emptiness() (texts []string) {
	for _, table := range r.join.Tables {
		if !r.input.HasFile(table.Name) {
			texts = append(texts, fmt.Sprintf("table %s got no record: give it a file, as in %[1]s=FILE", table.Name))
		}
	}
	return append(texts, r.noRows()...)
}

func (r *Result) noRows() (texts []string) {
	if r.isView() {
		return r.viewEmptiness()
	}
	counts := &r.mark.Counts
	allFiltered := slices.IndexFunc(counts.Sources, func(c mark.SourceCounts) bool { return c.In > 0 && c.Filtered == c.In })
	switch {
	case counts.StoredRows() > 0 || counts.RowsFiltered > 0:
	case allFiltered >= 0:
		texts = append(texts, fmt.Sprintf("no rows: every record of %s was filtered", r.join.Sources[allFiltered].Name))
	default:
		texts = append(texts, "no rows: check that the sources have the key, spelled and valued alike; --dead FILE gives each record's reason")
	}
	return texts
}

func (r *Result) untried() (texts []string) {
	const remedy = "give the records of every source a field $time, with when each arrived"
	if r.join.Timed() || r.input.ByArrival() {
		return nil
	}
	switch {
	case spec.FormOf(r.join) == spec.FormWindow:
		texts = append(texts, "the sources have no `time`, so every record is in the first window of 1970: name a time field, or "+remedy)
	case spec.Picks(r.join):
		texts = append(texts, "the sources have no `time`, so pick chose among all of a key's records, whatever before and after say, and a live run may pick others: "+remedy)
	case r.join.Match != spec.MatchOne || r.join.Timeout != joinfile.DefaultTimeout:
		texts = append(texts, "the sources have no `time`, so the time limit was not applied, and a live run may join less: "+remedy)
	}
	if slices.ContainsFunc(r.mark.Counts.Sources, func(c mark.SourceCounts) bool { return c.Repeated > 0 }) {
		texts = append(texts, "the sources have no `time`, so dedupe never forgot, and a live run may find fewer repeats: "+remedy)
	}
	return texts
}

func (r *Result) absentFields() (texts []string) {
	for _, field := range r.reader.Unseen() {
		texts = append(texts, fmt.Sprintf("the selected field %q was never seen in any record", field))
	}
	for i, input := range spec.Inputs(r.join) {
		if r.mark.Counts.Source(i).In == 0 {
			continue
		}
		for _, field := range r.reader.Unread(i) {
			texts = append(texts, fmt.Sprintf("the join reads the field %q of %s, which was never seen in any record", field, input.Name))
		}
	}
	for _, e := range r.reader.Expressions() {
		for _, field := range e.Unfound() {
			texts = append(texts, fmt.Sprintf("%s reads %s, which was never seen in any element", e.Setting, field))
		}
	}
	return texts
}

func (r *Result) typeDoubts() (texts []string) {
	for _, e := range r.reader.Expressions() {
		if doubt := e.TypeDoubt(); doubt != "" {
			texts = append(texts, fmt.Sprintf("%s found that %s, since a cell is text: if a live run has a boolean or a number there, list the column in `types`", e.Setting, doubt))
		}
	}
	return texts
}

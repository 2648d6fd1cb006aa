package describe

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// words has a join's expressions in plain words, by the dotted path of their setting.
type words map[string]string

func wordsOf(join *spec.Spec) words {
	w := words{}
	if reader, err := record.NewReader(join); err == nil { // the file has been checked
		for _, e := range reader.Expressions() {
			w[e.Setting] = e.Words()
		}
	}
	return w
}

// steps says what a source's records or a table's changes pass through, in order.
func (w words) steps(join *spec.Spec, input int) (lines []string) {
	s, t, path := spec.Input(join, input), spec.TableOf(join, input), spec.InputPath(join, input)
	for i, step := range spec.EachSteps(s.Each) {
		line := fmt.Sprintf("each: a record for every element of %s, as its field %s", step.Array, step.As)
		if step.At != "" {
			line += ", with its index as " + step.At
		}
		if i == 0 {
			line += "; one with no elements is counted as filtered"
		}
		lines = append(lines, line)
	}
	if len(s.Hold) > 0 {
		lines = append(lines, fmt.Sprintf("hold: only %s, and what the key and time need, are stored; rows and dead letters have no other field", english.WordSeries(s.Hold, "and")))
	}
	for _, c := range s.Compute {
		lines = append(lines, fmt.Sprintf("compute: %s is %s", c.Name, w[path+".compute."+c.Name]))
	}
	if t != nil && t.DeleteWhen != "" {
		lines = append(lines, "delete_when: a change removes its key if "+w[path+".delete_when"])
	}
	switch {
	case s.Where != "" && t != nil && t.Filtered != spec.FilteredIgnore:
		lines = append(lines, fmt.Sprintf("where: a record is kept only if %s; any other change removes its key", w[path+".where"]))
	case s.Where != "" && t != nil:
		lines = append(lines, fmt.Sprintf("where: a change counts only if %s; any other is ignored, so its key keeps the record that it had", w[path+".where"]))
	case s.Where != "":
		lines = append(lines, fmt.Sprintf("where: a record is kept only if %s; any other is counted as filtered", w[path+".where"]))
	}
	if len(s.Dedupe.By) > 0 {
		lines = append(lines, fmt.Sprintf("dedupe: a record with the same %s as one in the last %s is counted as repeated",
			english.WordSeries(append([]string{"key"}, s.Dedupe.By...), "and"), spec.DurationText(s.Dedupe.Within)))
	}
	return lines
}

// ofRow says what a match passes through after the tables.
func (w words) ofRow(join *spec.Spec) (lines []string) {
	for _, c := range join.Compute {
		lines = append(lines, fmt.Sprintf("compute: %s is %s", c.Name, w["compute."+c.Name]))
	}
	if join.Where != "" && spec.FormOf(join) == spec.FormView {
		lines = append(lines, fmt.Sprintf("where:   a row exists only while %s", w["where"]))
	} else if join.Where != "" {
		lines = append(lines, fmt.Sprintf("where:   a row is kept only if %s; any other is counted, and its records count as joined", w["where"]))
	}
	return lines
}

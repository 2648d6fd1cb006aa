package joinfile

import (
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// checkOutputSubject checks the template in output.subject. The row's fields must have been checked
// already.
func checkOutputSubject(join *spec.Spec) *spec.Error {
	if join.Output.Subject == "" {
		return nil
	}
	mistake := func(problem string, args ...any) *spec.Error {
		return spec.Mistake("output.subject", fmt.Sprintf("subject %q: ", spec.Shorten(join.Output.Subject))+fmt.Sprintf(problem, args...))
	}
	template, err := subject.Parse(join.Output.Subject)
	if err != nil {
		return mistake("%v", err)
	}
	row, open := record.RowFields(join)
	for _, name := range template.Fields() {
		if !open && !slices.Contains(row, name) {
			return mistake("the row has no field %q, so add it with select or compute, or %s", spec.Shorten(name), spec.Suggest(name, row))
		}
		if join.Output.Pack > 1 {
			return mistake("a pack goes whole to one subject, so {%s} needs pack: 1", spec.Shorten(name))
		}
	}
	for _, input := range spec.Inputs(join) {
		if input.From.Subject != "" && template.Reaches(input.From.Subject) {
			return mistake("the join would read its own rows, because %s reads %s: change one of the two", input.Name, spec.Shorten(input.From.Subject))
		}
	}
	return nil
}

package joinfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// checkOutputSubject checks the templates in output.subject and output.dead. The row's fields must have been
// checked already.
func checkOutputSubject(join *spec.Spec) *spec.Error {
	rowsProblem := problemOfRows
	if spec.FormOf(join) == spec.FormView {
		rowsProblem = problemOfView
	}
	return cmp.Or(checkTemplate(join, "subject", join.Output.Subject, "rows", rowsProblem),
		checkTemplate(join, "dead", join.Output.Dead, "dead letters", problemOfLetters))
}

// checkTemplate checks one setting under output. problemOf says what is wrong with a template that is well formed.
func checkTemplate(join *spec.Spec, setting, text, sent string, problemOf func(*spec.Spec, *subject.Template) string) *spec.Error {
	if text == "" {
		return nil
	}
	mistake := func(problem string) *spec.Error {
		return spec.Mistake("output."+setting, fmt.Sprintf("%s %q: %s", setting, spec.Shorten(text), problem))
	}
	template, err := subject.Parse(text)
	if err != nil {
		return mistake(err.Error())
	}
	if problem := problemOf(join, template); problem != "" {
		return mistake(problem)
	}
	for _, input := range spec.Inputs(join) {
		if input.From.Subject != "" && template.Reaches(input.From.Subject) {
			return mistake(fmt.Sprintf("the join would read its own %s, because %s reads %s: change one of the two", sent, input.Name, spec.Shorten(input.From.Subject)))
		}
	}
	return nil
}

func problemOfRows(join *spec.Spec, template *subject.Template) string {
	row, open := record.RowFields(join)
	for _, name := range template.Fields() {
		if !open && !slices.Contains(row, name) {
			return fmt.Sprintf("the row has no field %q, so add it with select or compute, or %s", spec.Shorten(name), spec.Suggest(name, row))
		}
	}
	return problemOfPacks(join, template)
}

func problemOfPacks(join *spec.Spec, template *subject.Template) string {
	if fields := template.Fields(); len(fields) > 0 && join.Output.Pack > 1 {
		return fmt.Sprintf("a pack goes whole to one subject, so {%s} needs pack: 1, or no pack", spec.Shorten(fields[0]))
	}
	return ""
}

func problemOfView(view *spec.Spec, template *subject.Template) string {
	parts, key := record.ViewKeyNames(view), view.Tables[0].Key
	named := make([]bool, len(key))
	for _, name := range template.Fields() {
		part, isKey := parts[name]
		if !isKey {
			return fmt.Sprintf("a view's removal has only its key, and %q is not a part of that, so %s",
				spec.Shorten(name), spec.Suggest(name, slices.Sorted(maps.Keys(parts))))
		}
		named[part] = true
	}
	if part := slices.Index(named, false); part >= 0 && template.Bucket() != "" {
		return fmt.Sprintf("the view's key is %s, and one row would overwrite or delete another in the bucket: add {%s}", strings.Join(key, ", "), key[part])
	}
	return problemOfPacks(view, template)
}

func problemOfLetters(join *spec.Spec, template *subject.Template) string {
	for _, name := range template.Fields() {
		if name != "reason" && name != "source" {
			return fmt.Sprintf("it may have {reason} and {source}, but not {%s}", spec.Shorten(name))
		}
	}
	if template.Bucket() != "" {
		return "a bucket would keep only the last dead letter of each key: name a subject of a stream"
	}
	if rows, err := subject.Parse(join.Output.Subject); err == nil && join.Output.Create && overlap(rows.Filter(), template.Filter()) {
		return fmt.Sprintf("create makes one stream for %s and one for %s, and no two streams can share a subject: change one of the two", rows.Filter(), template.Filter())
	}
	return ""
}

// overlap reports whether two filters, which have no wildcard but *, match a common subject.
func overlap(a, b string) bool {
	return slices.EqualFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) bool { return a == b || a == "*" || b == "*" })
}

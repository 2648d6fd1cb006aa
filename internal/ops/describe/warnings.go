package describe

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Warnings returns what is valid in a join file, but unlikely to be meant.
func Warnings(join *spec.Spec) []string {
	return slices.Concat(FieldWarnings(join), sharedSubjects(join), sharedDeletes(join), unroutedEach(join), unusedShards(join))
}

// FieldWarnings returns the [Warnings] that hold for a run on files too.
func FieldWarnings(join *spec.Spec) []string {
	return slices.Concat(expressionsAsNames(join), nearMisses(join), doubtfulLoops(join), windowTimesAsFields(join))
}

func doubtfulLoops(join *spec.Spec) (warnings []string) {
	reader, err := record.NewReader(join)
	if err != nil {
		return nil
	}
	for _, e := range reader.Expressions() {
		for _, doubt := range e.Doubts() {
			warnings = append(warnings, e.Setting+": "+doubt)
		}
	}
	return warnings
}

// expression matches a call, an index or an operator. It leaves alone what columns
// are often called: "Price (USD)", "order-id" and "km/h".
var expression = regexp.MustCompile(`\w\(.*\)|\w\[[^\]]*\]|\w[*+]\w| ([-+*/%<>]|[=!<>]=|\?\?) `)

func expressionsAsNames(join *spec.Spec) (warnings []string) {
	var known []string
	for _, input := range spec.Inputs(join) {
		known = slices.Concat(known, input.Fields, input.Columns)
	}
	check := func(setting, compute string, names ...string) {
		for _, name := range names {
			name, _, _ = strings.Cut(name, " as ")
			if input, field, qualified := strings.Cut(name, ":"); qualified && spec.InputIndex(join, input) >= 0 {
				name = field
			}
			if expression.MatchString(name) && !slices.Contains(known, name) {
				known = append(known, name)
				warnings = append(warnings, fmt.Sprintf("%s: %q is read as a field's name, not as an expression: give it a name under %s, and use that name here. "+
					"If a field is really called so, list it in its source's fields", setting, spec.Shorten(name), compute))
			}
		}
	}
	check("key", "each source's compute", join.Key...)
	for i, input := range spec.Inputs(join) {
		path := spec.InputPath(join, i)
		check(path+".key", path+".compute", input.Key...)
		check(path+".time", path+".compute", input.Time)
		check(path+".dedupe", path+".compute", input.Dedupe.By...)
		if t := spec.TableOf(join, i); t != nil {
			check(path+".by", "its source's compute", t.By...)
		}
	}
	check("select", "compute", join.Select...)
	return warnings
}

// nearMisses warns of each field that the join reads from a source, if the field looks like a
// misspelling of a field that the source declares, or starts with the source's own name.
func nearMisses(join *spec.Spec) (warnings []string) {
	reader, err := record.NewReader(join)
	if err != nil {
		return nil
	}
	for i, source := range join.Sources {
		for _, name := range reader.Undeclared(i) {
			meant, near := spec.Nearest(name, source.Fields)
			if outer, inner, nested := strings.Cut(name, "."); !near && nested {
				meant, near = spec.Nearest(outer, source.Fields)
				meant += "." + inner
			}
			if rest, own := strings.CutPrefix(name, source.Name+"."); own && !near && !slices.ContainsFunc(source.Key, func(key string) bool { return strings.HasPrefix(key, source.Name+".") }) {
				warnings = append(warnings, fmt.Sprintf("an expression reads the field %q of %s: a source's own expressions name its fields without the source, so did you mean %q? "+
					"If its records really have that field, list it in its fields", spec.Shorten(name), source.Name, spec.Shorten(rest)))
			} else if near {
				warnings = append(warnings, fmt.Sprintf("an expression reads the field %q of %s, which is not among its fields: did you mean %q?", spec.Shorten(name), source.Name, meant))
			}
		}
	}
	return warnings
}

// sharedSubjects finds sources that get the same records under the same key. With
// keys that differ, a join of a subject with itself makes sense.
func sharedSubjects(join *spec.Spec) (warnings []string) {
	for i, b := range join.Sources {
		for _, a := range join.Sources[:i] {
			same := a.From.Subject == b.From.Subject && a.From.Stream == b.From.Stream && slices.Equal(spec.EachSteps(a.Each), spec.EachSteps(b.Each)) &&
				slices.Equal(a.Key, b.Key) && slices.Equal(spec.Placing(&a), spec.Placing(&b))
			if join.Routed() && same && a.Where == b.Where {
				warnings = append(warnings, fmt.Sprintf("%s and %s both read %s, with no where that tells them apart, so each record joins itself: give each a where",
					a.Name, b.Name, a.From.Subject))
			}
		}
	}
	return warnings
}

// sharedDeletes finds tables that divide a subject's kinds of record by where, which does not hold back a delete.
func sharedDeletes(join *spec.Spec) (warnings []string) {
	for i, b := range join.Tables {
		for _, a := range join.Tables[:i] {
			byKind := a.Filtered == spec.FilteredIgnore && b.Filtered == spec.FilteredIgnore && a.Where != b.Where
			if byKind && a.DeleteWhen != "" && a.DeleteWhen == b.DeleteWhen && slices.Equal(a.Key, b.Key) && spec.Overlap(&a.Source, &b.Source) {
				warnings = append(warnings, fmt.Sprintf("tables %s and %s have the same delete_when, which comes before where, so a delete that is meant for one removes that key from both: "+
					"add each table's where to its delete_when, as in (%s) and (%s)", a.Name, b.Name, spec.Shorten(a.DeleteWhen), spec.Shorten(a.Where)))
			}
		}
	}
	return warnings
}

func unroutedEach(join *spec.Spec) (warnings []string) {
	for i, input := range spec.Inputs(join) {
		if input.Each != (spec.Each{}) && !join.Routed() {
			warnings = append(warnings, spec.InputPath(join, i)+".each works only in worker once, since the join has no from: on a live join it is the router that splits records")
		}
	}
	return warnings
}

func unusedShards(join *spec.Spec) []string {
	if spec.Keyless(join) && join.Shards > 1 {
		return []string{fmt.Sprintf("shards is %d, but the join has no key, so one shard takes every record: add a key, or leave out shards", join.Shards)}
	}
	return nil
}

package joinfile

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// completeView is for a file with tables and no sources. It refuses the settings of the other
// forms, and must come before the tables are completed.
func (s draft) completeView(set *layout) *spec.Error {
	if spec.FormOf(s.Spec) != spec.FormView {
		if set.has("settle") {
			return spec.Mistake("settle", "settle applies only to a view, which has tables and no sources: remove it")
		}
		return nil
	}
	first := &s.Tables[0]
	root := "tables." + first.Name
	for _, refusal := range [][2]string{
		{root + ".by", fmt.Sprintf("a file with no sources is a view, which has a row for each record of its first table, so nothing looks %s up: "+
			`remove by, or put another table first, or add a source, such as "sources: {orders: {}}"`, first.Name)},
		{root + ".many", fmt.Sprintf("a view has a row for each record of its first table, so %s cannot have many: put the table that its records belong to first", first.Name)},
		{root + ".optional", fmt.Sprintf("a view has a row for each record of its first table, so %s cannot be optional: put a required table first", first.Name)},
		{"key", "a view's key is that of its first table: set key under " + root},
	} {
		if set.has(refusal[0]) {
			return spec.Mistake(refusal[0], refusal[1])
		}
	}
	for _, setting := range []string{"window", "match", "timeout", "retries", "duplicates", "lateness", "idle", "max_waiting"} {
		if set.has(setting) {
			return spec.Mistake(setting, setting+" applies only to sources, and a file with none is a view: remove it, or add sources")
		}
	}
	for _, t := range s.Tables {
		const follows = "gives a row as soon as its required tables have the key"
		for _, refusal := range [][2]string{{"wait", follows}, {"unmatched", follows}, {"time", "always has a table's latest records"}} {
			if path := "tables." + t.Name + "." + refusal[0]; set.has(path) {
				return spec.Mistake(path, fmt.Sprintf("%s does not apply in a view, which %s: remove it", refusal[0], refusal[1]))
			}
		}
	}
	if set.built && (len(first.By) > 0 || spec.HasMany(first) || s.Settle < 0 || s.Settle > spec.MaxDuration) {
		return spec.Mistake(root, "a Spec with no sources is a view: its first table can have no by and no many, and settle must be from 0s to 3650d")
	}
	if !set.has("settle") && !set.built {
		s.Settle = spec.DefaultSettle
	}
	return nil
}

// completeLookup completes and checks what a table is looked up by.
func (s draft) completeLookup(t *spec.Table, set *layout) *spec.Error {
	path := "tables." + t.Name
	if len(t.Many) == 1 && (t.Many[0] == "true" || t.Many[0] == "false") {
		return spec.Mistake(path+".many", fmt.Sprintf(`many names the field that the records of %s are looked up by, as in "many: order_id": for a field named %s, write \%[2]s`, t.Name, t.Many[0]))
	}
	if t.By == nil && spec.HasMany(t) && spec.FormOf(s.Spec) == spec.FormView {
		if t.By = spec.ViewKeyAsBy(s.Spec); len(t.By) != len(t.Many) {
			return spec.Mistake(path+".many", fmt.Sprintf("many is %v but the view's key is %v: give them as many fields, in the same order, or add by", t.Many, spec.RowKey(s.Spec)))
		}
	}
	isRoot := spec.IsViewRoot(s.Spec, t)
	switch {
	case t.By == nil && !isRoot:
		example := spec.Input(s.Spec, 0).Name + ":id"
		if spec.FormOf(s.Spec) == spec.FormView {
			example = spec.ViewKeyAsBy(s.Spec)[0]
		}
		return spec.Mistake(path, fmt.Sprintf(`table %s needs the fields to look it up by, such as "by: %s"`, t.Name, example))
	case len(t.Key) == 0:
		return spec.Mistake(path, fmt.Sprintf(`table %s needs its own fields for the key, such as "key: id"`, t.Name))
	case !spec.HasMany(t) && !isRoot && len(t.By) != len(t.Key):
		return spec.Mistake(path+".by", fmt.Sprintf("the key of %s is %v but by is %v: give them as many fields, in the same order", t.Name, t.Key, t.By))
	case !spec.HasMany(t):
		return nil
	case len(t.By) != len(t.Many):
		return spec.Mistake(path+".by", fmt.Sprintf("many of %s is %v but by is %v: give them as many fields, in the same order", t.Name, t.Many, t.By))
	case set.has(path + ".unmatched"):
		return spec.Mistake(path+".unmatched", fmt.Sprintf(
			`unmatched does not apply to a table with many, whose array may be empty: remove it. To leave out rows with an empty array, add "where: len(%s) > 0"`, t.Name))
	}
	return nil
}

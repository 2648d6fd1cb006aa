package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A view's removal has nothing but a key. So whatever a removal must find again, a subject or another
// join's entry, has to go by that key.

// ViewKeyNames returns the names under which a view's key can be had, each with its place in the key: the
// fields of the row that hold a part of the key, and the key's own fields unless the row uses their names for
// something else.
func ViewKeyNames(view *spec.Spec) map[string]int {
	p, bad := compile(view)
	if bad != nil {
		return nil
	}
	parts, key := map[string]int{}, p.inputs[0].key
	for part, l := range key {
		parts[l.name] = part
	}
	for _, c := range p.columns {
		if !c.Flat {
			delete(parts, c.name)
		}
		if c.Flat || len(c.Picks) == 0 || c.Picks[0].Source != 0 {
			continue
		}
		for part, l := range key {
			if l.equal(c.Picks[0].field) {
				parts[c.name] = part
			} else if c.Picks[0].Whole() && l.origin == fromBody {
				parts[c.name+"."+l.name] = part
			}
		}
	}
	return parts
}

// CheckReadsView returns an error if first is a view, and a table of reader reads it by another key than the
// view's own, so that no removal could find its entry.
func CheckReadsView(reader, first *spec.Spec) error {
	if first == nil || spec.FormOf(first) != spec.FormView {
		return nil
	}
	parts, size := ViewKeyNames(first), len(first.Tables[0].Key)
	for _, t := range reader.Tables {
		same := len(t.Key) == size
		for i, text := range t.Key {
			f, _ := parseField(text) // the reader's file has been checked
			part, isKey := parts[f.name]
			same = same && isKey && part == i && !slices.ContainsFunc(t.Compute, func(c spec.Computed) bool { return c.Name == f.name })
		}
		if t.From.Join == first.Name && !same {
			return fmt.Errorf("table %s has the key %s, but reads the view %s, which removes rows by %s: "+
				"give the table that key, and use many to look it up by other fields", t.Name, strings.Join(t.Key, ", "), first.Name, keyNamesText(parts, size))
		}
	}
	return nil
}

// keyNamesText lists the names of each part of a key.
func keyNamesText(parts map[string]int, size int) string {
	texts := make([]string, size)
	for part := range texts {
		others := func(name string) bool { return parts[name] != part }
		if texts[part] = strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(parts)), others), " or "); texts[part] == "" {
			texts[part] = "a field that it does not select"
		}
	}
	return strings.Join(texts, ", ")
}

// readRemovedKey gives a change without a body the key that it names, if the change is a view's removal.
func (r *Reader) readRemovedKey(p *inputPlan, rec *Record) {
	if string(rec.Header.Get(names.RemovedHeader)) != "true" {
		return
	}
	if key := names.ParseKey(string(rec.Header.Get(names.KeyHeader))); len(key) == len(p.key) {
		r.reading.RawKey = append(r.reading.RawKey[:0], JoinKey(key)...)
	}
}

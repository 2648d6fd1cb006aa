package decode

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/jetjoin/jetjoin/internal/engine/text"
)

// A column says how its cells are written as JSON.
type column struct {
	name   string
	prefix []byte // the name as JSON, with its colon
	kind   cellType
	// unnamed columns are mostly the trace of a trailing separator, so their
	// empty cells are left out.
	unnamed bool
}

// A vocabulary is the names that the join file uses for a source.
type vocabulary struct {
	fields   []string
	required []string
	folded   map[string]bool
}

func newVocabulary(opts Options) vocabulary {
	v := vocabulary{required: opts.Required, folded: map[string]bool{}}
	for _, field := range slices.Concat(opts.Required, opts.Fields, slices.Sorted(maps.Keys(opts.Types))) {
		if !slices.Contains(v.fields, field) {
			v.fields = append(v.fields, field)
			v.folded[fold(field)] = true
		}
	}
	return v
}

// fold removes the differences between names that a person would call the same.
func fold(name string) string {
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(name), " ")))
}

// nameOf returns the name in a header's cell.
func nameOf(c cell) string {
	decoded, _ := new(text.Records).Decode(c.text) // any bytes pass as a first record
	name := string(decoded)
	if c.quoted {
		name = strings.ReplaceAll(name, `""`, `"`)
	}
	return strings.TrimSpace(strings.TrimPrefix(name, bom))
}

// rate measures how well cells would do as the header.
func (v vocabulary) rate(cells []cell) header {
	h := header{names: make([]string, len(cells))}
	found := map[string]bool{}
	for i, c := range cells {
		if h.names[i] = nameOf(c); h.names[i] != "" {
			h.named++
		}
		if name := fold(h.names[i]); v.folded[name] {
			found[name] = true
		}
	}
	h.matched = len(found)
	h.complete = !slices.ContainsFunc(v.required, func(field string) bool { return !found[fold(field)] })
	return h
}

// respell gives each field's column the field's own spelling.
func (v vocabulary) respell(found []string) ([]string, error) {
	names := slices.Clone(found)
	for _, field := range v.fields {
		at := indexes(found, func(name string) bool { return name == field })
		if folded := fold(field); len(at) == 0 {
			at = indexes(names, func(name string) bool { return fold(name) == folded && !slices.Contains(v.fields, name) })
		}
		switch {
		case len(at) == 1:
			names[at[0]] = field
		case len(at) > 1:
			return nil, fmt.Errorf("columns %d and %d are both named %s: rename one", at[0]+1, at[1]+1, quote(field))
		case slices.Contains(v.required, field):
			return nil, fmt.Errorf("there is no column %s; the columns found are %s", quote(field), list(found))
		}
	}
	return names, nil
}

func indexes(names []string, match func(string) bool) []int {
	var at []int
	for i, name := range names {
		if match(name) {
			at = append(at, i)
		}
	}
	return at
}

func list(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// newColumns turns a header's names into columns. A name that is empty or
// repeated gains the column's number, so that no value is lost.
func newColumns(found []string, opts Options) ([]column, error) {
	names, err := newVocabulary(opts).respell(found)
	if err != nil {
		return nil, err
	}
	first := map[string]int{}
	for i, name := range slices.Backward(names) {
		first[name] = i
	}
	columns := make([]column, len(names))
	for i, name := range names {
		c := column{name: name, unnamed: name == ""}
		if c.unnamed {
			c.name = "column"
		}
		for taken := c.unnamed || first[name] != i; taken; _, taken = first[c.name] {
			c.name += "_" + strconv.Itoa(i+1)
		}
		if c.kind, err = parseCellType(opts.Types[c.name]); err != nil {
			return nil, fmt.Errorf("column %s: %w", quote(c.name), err)
		}
		c.prefix = append(appendString(nil, cell{text: []byte(c.name)}), ':')
		columns[i] = c
	}
	return columns, nil
}

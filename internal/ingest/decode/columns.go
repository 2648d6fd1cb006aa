package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A column says how its cells are written as JSON.
type column struct {
	name   string
	prefix []byte // the name as JSON, with its colon
	kind   cellType
	// untypedKey columns are compared as keys, and the join file gives them no type.
	untypedKey bool
	// unnamed columns are mostly the trace of a trailing separator, so their
	// empty cells are left out.
	unnamed bool
}

// nameOf returns the name in a header's cell.
func nameOf(c cell) string {
	name := string(c.text)
	switch c.quoting {
	case doubled:
		name = strings.ReplaceAll(name, `""`, `"`)
	case backslashed:
		name = strings.NewReplacer(`""`, `"`, `\"`, `"`, `\\`, `\`).Replace(name)
	}
	return strings.TrimSpace(strings.TrimPrefix(name, bom))
}

func namesOf(cells []cell) []string {
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = nameOf(c)
	}
	return names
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
func newColumns(head header, opts Options) ([]column, error) {
	names, err := newVocabulary(opts).respell(head)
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
		c.untypedKey = opts.Types[c.name] == "" && slices.Contains(opts.Keys, c.name)
		c.prefix = append(appendString(nil, cell{text: []byte(c.name)}), ':')
		columns[i] = c
	}
	return columns, nil
}

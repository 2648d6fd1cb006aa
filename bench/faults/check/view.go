package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// View is three tables, each with the version of every key that it has. A row is a key of Roots, with the keys
// of Children whose remainder by RootKeys is that key, and with the key of Shared that the root's version points to.
type View struct {
	Roots, Children, Shared map[int]int
	RootKeys, SharedKeys    int
}

// ViewRow is a row of a [View], as the versions of its records. A nil row is a removal.
type ViewRow struct {
	Root     int
	Children []Child
	Shared   *int // nil if the table lacks the key
}

// Child is a record of a view's many table.
type Child struct{ Key, ID int }

func (r *ViewRow) String() string {
	switch {
	case r == nil:
		return "no row"
	case r.Shared == nil:
		return fmt.Sprint(r.Root, r.Children)
	}
	return fmt.Sprint(r.Root, r.Children, *r.Shared)
}

// rows does the join afresh.
func (v View) rows() map[int]*ViewRow {
	rows := map[int]*ViewRow{}
	for key, version := range v.Roots {
		rows[key] = &ViewRow{Root: version}
		if shared, has := v.Shared[version%v.SharedKeys]; has {
			rows[key].Shared = &shared
		}
	}
	for _, key := range slices.Sorted(maps.Keys(v.Children)) {
		if row := rows[key%v.RootKeys]; row != nil {
			row.Children = append(row.Children, Child{key, v.Children[key]})
		}
	}
	return rows
}

// Compare judges the rows that each key has had, in order. The last must be that of the join done afresh, none may
// be the same as the one before, and none may have an older version of a record than an earlier row had.
func (v View) Compare(histories map[int][]*ViewRow) (found Differences, examples []string) {
	want := v.rows()
	for key := range v.RootKeys {
		history, before := histories[key], found
		var last *ViewRow
		newest := map[[2]int]int{} // by table and key
		see := func(table, key, version int) {
			if version < newest[[2]int{table, key}] {
				found.WrongVersions++
			}
			newest[[2]int{table, key}] = max(version, newest[[2]int{table, key}])
		}
		for i, row := range history {
			if i > 0 && row.String() == last.String() {
				found.Repeated++
			}
			if last = row; row == nil {
				continue
			}
			if see(0, key, row.Root); row.Shared != nil {
				see(1, row.Root%v.SharedKeys, *row.Shared)
			}
			for _, child := range row.Children {
				see(2, child.Key, child.ID)
			}
		}
		if last.String() != want[key].String() {
			found.Wrong++
		}
		if found != before && len(examples) < mostExamples {
			examples = append(examples, fmt.Sprintf("key %d has had %v, and should end with %v", key, texts(history), want[key]))
		}
	}
	return found, examples
}

func texts(rows []*ViewRow) string {
	var all []string
	for _, row := range rows {
		all = append(all, row.String())
	}
	return strings.Join(all, "; ")
}

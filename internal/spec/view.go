package spec

import (
	"reflect"
	"slices"
	"time"
)

// DefaultSettle is the settle of a view that sets none.
const DefaultSettle = 100 * time.Millisecond

// RowKey returns the fields that a join is sharded by, as its first input names them.
func RowKey(s *Spec) []string { return Input(s, 0).Key }

// IsViewRoot reports whether t is the first table of a view, which has one record for each row.
func IsViewRoot(s *Spec, t *Table) bool {
	return FormOf(s) == FormView && t.Name == s.Tables[0].Name
}

// HasMany reports whether a table is looked up by its many fields, and so gives an array.
func HasMany(t *Table) bool { return len(t.Many) > 0 }

// LookedUpBy returns the table's own fields that the values of By are compared with.
func LookedUpBy(t *Table) []string {
	if HasMany(t) {
		return t.Many
	}
	return t.Key
}

// ViewKeyAsBy returns a view's key in the form that By has.
func ViewKeyAsBy(s *Spec) (by []string) {
	for _, field := range RowKey(s) {
		by = append(by, s.Tables[0].Name+":"+field)
	}
	return by
}

// ByViewKey reports whether a view looks a table up by the view's own key. A change to such a
// table can alter only the row of that key.
func ByViewKey(s *Spec, t *Table) bool {
	if IsViewRoot(s, t) {
		return true
	}
	key := RowKey(s)
	if len(t.By) != len(key) {
		return false
	}
	for part, by := range t.By {
		if by != key[part] && by != s.Tables[0].Name+":"+key[part] {
			return false
		}
	}
	return true
}

// SameRows reports whether two settings of a view are sure to make the same rows of the same changes.
func SameRows(a, b *Spec) bool {
	return a.Where == b.Where && slices.Equal(a.Select, b.Select) && slices.Equal(a.Compute, b.Compute) && reflect.DeepEqual(a.Tables, b.Tables)
}

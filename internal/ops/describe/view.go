package describe

import (
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// viewHeading returns the lines that come between a view's key and its tables.
func viewHeading(join *spec.Spec) []string {
	return []string{
		fmt.Sprintf("view:    a row for each record of %s, given again when a change to any table alters it, and removed when it no longer exists", join.Tables[0].Name),
		"row:     " + row(join),
		fmt.Sprintf("settle:  a changed row waits %s for further changes", spec.DurationText(join.Settle)),
	}
}

func viewMemory() []string {
	return []string{"memory:  the view holds its tables, and about 300 B for each row; past the worker's --memory, they go to disk"}
}

// nestedIn returns the name of the table with many whose elements look a table up, or "".
func nestedIn(join *spec.Spec, t *spec.Table) string {
	if reader, err := record.NewReader(join); err == nil { // the file has been checked
		if parent := reader.NestedIn(spec.InputIndex(join, t.Name)); parent >= 0 {
			return spec.Input(join, parent).Name
		}
	}
	return ""
}

// lookupLines says how a table is looked up, where it is held, and what a miss does.
func lookupLines(join *spec.Spec, t *spec.Table) []string {
	key, by, parent := strings.Join(t.Key, ", "), strings.Join(t.By, ", "), nestedIn(join, t)
	if spec.IsViewRoot(join, t) && spec.Divided(join, t) {
		return []string{"divided: its key is the view's, so each shard holds only its own keys"}
	} else if spec.IsViewRoot(join, t) {
		return []string{placement(join, t)}
	}
	finds, onMiss := fmt.Sprintf("by: %s finds its key %s", by, key), miss(t)
	if spec.HasMany(t) {
		finds = fmt.Sprintf("many: %s finds an array of the records with that %s, in order of %s", by, strings.Join(t.Many, ", "), key)
	}
	if parent != "" {
		finds += fmt.Sprintf(", for each element of %s, which gains the field %s", parent, t.Name)
	}
	afterWait := "miss: "
	if t.Wait > 0 && spec.FormOf(join) != spec.FormView {
		afterWait += "the row waits up to " + spec.DurationText(t.Wait) + ", and then "
	}
	switch {
	case spec.HasMany(t):
		onMiss = afterWait + "the array is empty"
	case parent != "" && t.Optional:
		onMiss = afterWait + "an element whose key it lacks gains null"
	case parent != "":
		onMiss = afterWait + "an element whose key it lacks is left out of " + parent
	case spec.FormOf(join) == spec.FormView && t.Optional:
		onMiss = "miss: a row whose key it lacks has nulls, until the key comes"
	case spec.FormOf(join) == spec.FormView:
		onMiss = "miss: a row whose key it lacks does not exist, until the key comes"
	}
	return []string{finds, placement(join, t), onMiss}
}

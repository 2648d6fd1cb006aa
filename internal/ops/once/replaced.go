package once

import (
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// replacedKeys has, for each table by name, the first key that its file has a second record for.
type replacedKeys map[string][]string

// note notes whether a table's change replaces an earlier record. Call it before the operator
// applies the change. A history, and a table with deletes, are skipped, since they are meant to
// have several records for a key.
func (r replacedKeys) note(core form.Operator, change *operator.Outcome) {
	table := spec.TableOf(core.Spec(), change.Members[0].Source)
	if table.Time != "" || table.DeleteWhen != "" || table.Format == spec.FormatDebezium || r[table.Name] != nil {
		return
	}
	if key := change.Key(); len(core.Versions(table.Name, key)) > 0 {
		r[table.Name] = key
	}
}

func replacedRemedy(join *spec.Spec, t *spec.Table) string {
	if spec.HasMany(t) || spec.IsViewRoot(join, t) {
		return "to keep all of them, set its key to fields that tell them apart"
	}
	return fmt.Sprintf("to get all of them as an array, set `many` to %s, and its key to fields that tell them apart", strings.Join(t.Key, ", "))
}

func (r replacedKeys) warnings(join *spec.Spec) (texts []string) {
	for _, table := range join.Tables {
		if key := r[table.Name]; key != nil {
			texts = append(texts, fmt.Sprintf("table %s has several records for the key %q, and only the last counts: %s",
				table.Name, spec.Shorten(strings.Join(key, ", ")), replacedRemedy(join, &table)))
		}
	}
	return texts
}

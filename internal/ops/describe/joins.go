package describe

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/ops/memory"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Joins describes each of the joins that one worker is to run and, if there are
// several, what they need together.
func Joins(joins []*spec.Spec) (lines []string) {
	if len(joins) == 1 {
		return Join(joins[0])
	}
	var needed float64
	var besides string
	for _, join := range joins {
		lines = append(append(lines, Join(join)...), "")
		if needed += memory.Needed(join); len(join.Tables) > 0 {
			besides = " besides their tables"
		}
	}
	return append(lines, fmt.Sprintf("all %d joins are valid, and a worker that owns all their shards needs %s%s", len(joins), size(needed), besides))
}

package describe

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Joins describes each of the joins that one worker is to run.
func Joins(joins []*spec.Spec) (lines []string) {
	if len(joins) == 1 {
		return Join(joins[0])
	}
	for _, join := range joins {
		lines = append(append(lines, Join(join)...), "")
	}
	for _, warning := range ChainWarnings(joins) {
		lines = append(lines, "warning: "+warning)
	}
	return append(lines, fmt.Sprintf("all %d joins are valid, and share each worker's --memory", len(joins)))
}

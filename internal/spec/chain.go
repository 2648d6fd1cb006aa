package spec

import "slices"

// JoinsRead returns the joins that a join's sources and tables name in from.join, each once.
func JoinsRead(s *Spec) (joins []string) {
	for _, input := range Inputs(s) {
		if name := input.From.Join; name != "" && !slices.Contains(joins, name) {
			joins = append(joins, name)
		}
	}
	return joins
}

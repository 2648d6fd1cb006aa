package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// inOrder sorts joins so that each comes after the joins whose rows it reads. It refuses a cycle, and a
// table that a view's removals could not reach.
func inOrder(joins []*spec.Spec, fileOf map[string]string) ([]*spec.Spec, error) {
	var ordered []*spec.Spec
	var place func(name string, readers []string) error
	place = func(name string, readers []string) error {
		named := func(join *spec.Spec) bool { return join.Name == name }
		at := slices.IndexFunc(joins, named)
		if at < 0 || slices.ContainsFunc(ordered, named) {
			return nil
		}
		if start := slices.Index(readers, name); start >= 0 {
			return &spec.Error{File: fileOf[name], Problem: fmt.Sprintf("join %s reads %s: joins cannot read each other's rows in a cycle, so change one from.join",
				name, strings.Join(append(readers[start+1:], name), ", which reads "))}
		}
		for _, input := range spec.Inputs(joins[at]) {
			if err := place(input.From.Join, append(readers, name)); err != nil {
				return err
			}
		}
		for _, first := range ordered {
			if err := record.CheckReadsView(joins[at], first); err != nil {
				return &spec.Error{File: fileOf[name], Problem: err.Error()}
			}
		}
		ordered = append(ordered, joins[at])
		return nil
	}
	for _, join := range joins {
		if err := place(join.Name, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

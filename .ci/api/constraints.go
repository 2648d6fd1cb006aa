package main

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/exp/apidiff"
)

// narrowedConstraints finds generic functions that take fewer types than they did.
// Of a constraint, apidiff compares only the methods.
func narrowedConstraints(before, after *apidiff.Module) (changes []apidiff.Change) {
	for _, old := range before.Packages {
		at := slices.IndexFunc(after.Packages, func(pkg *types.Package) bool { return pkg.Path() == old.Path() })
		if at < 0 {
			continue
		}
		for _, name := range old.Scope().Names() {
			was, is := typeParams(old, name), typeParams(after.Packages[at], name)
			for i := range min(len(was), len(is)) {
				if !types.Satisfies(was[i], is[i].Constraint().Underlying().(*types.Interface)) {
					message := fmt.Sprintf("%s.%s: constraint narrowed from %s to %s", old.Name(), name, was[i].Constraint(), is[i].Constraint())
					changes = append(changes, apidiff.Change{Message: message})
				}
			}
		}
	}
	return changes
}

func typeParams(pkg *types.Package, function string) []*types.TypeParam {
	if f, ok := pkg.Scope().Lookup(function).(*types.Func); ok {
		return slices.Collect(f.Signature().TypeParams().TypeParams())
	}
	return nil
}

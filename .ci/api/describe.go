package main

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// describe returns the API of the module in dir.
func describe(dir string) (api, error) {
	public, err := load(dir, "./pkg/...")
	if err != nil {
		return api{}, err
	}
	public = slices.DeleteFunc(public, func(pkg *packages.Package) bool { return isInternal(pkg.PkgPath) })
	if len(public) == 0 {
		return api{}, fmt.Errorf("%s has no package under pkg/", dir)
	}
	a := api{public[0].Module.Path, map[string]string{}}
	aliases := publicAliases(public)
	for _, pkg := range public {
		if a.sources[pkg.PkgPath], err = render(pkg.Types, aliases); err != nil {
			return api{}, fmt.Errorf("%s: %w", pkg.PkgPath, err)
		}
	}
	return a, nil
}

// load returns packages in the order of their paths.
func load(dir string, patterns ...string) ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, patterns...)
	for _, pkg := range loaded {
		for _, problem := range pkg.Errors {
			err = errors.Join(err, problem)
		}
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	return loaded, err
}

// typeName is a type's package and its name there.
type typeName struct{ path, name string }

func nameOf(object types.Object) typeName { return typeName{object.Pkg().Path(), object.Name()} }

// hidden reports whether users cannot write the name.
func (n typeName) hidden() bool {
	return isInternal(n.path) || !token.IsExported(n.name)
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// publicAliases returns, for each hidden type that has one, its first public alias.
func publicAliases(public []*packages.Package) map[typeName]*types.TypeName {
	aliases := map[typeName]*types.TypeName{}
	for _, pkg := range public {
		for _, name := range pkg.Types.Scope().Names() {
			alias, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !ok || !alias.Exported() || !alias.IsAlias() {
				continue
			}
			// The predeclared error has no package.
			if named, ok := types.Unalias(alias.Type()).(*types.Named); ok && named.Obj().Pkg() != nil {
				if target := nameOf(named.Obj()); target.hidden() && aliases[target] == nil {
					aliases[target] = alias
				}
			}
		}
	}
	return aliases
}

package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
)

// compare prints apidiff's report, and returns errBroken for an incompatible
// change. The module in dir supplies the packages that the two APIs import.
func compare(w io.Writer, dir string, released, current api) error {
	foreign, err := loadImports(dir, released, current)
	if err != nil {
		return err
	}
	before, err := typeCheck(released, foreign)
	if err != nil {
		return fmt.Errorf("the baseline: %w", err)
	}
	after, err := typeCheck(current, foreign)
	if err != nil {
		return err
	}
	report := apidiff.ModuleChanges(before, after)
	report.Changes = append(report.Changes, narrowedConstraints(before, after)...)
	if err := report.Text(w); err != nil {
		return err
	}
	if slices.ContainsFunc(report.Changes, func(c apidiff.Change) bool { return !c.Compatible }) {
		return errBroken
	}
	_, err = fmt.Fprintf(w, "%d packages keep the API of the last release\n", len(before.Packages))
	return err
}

var importLine = regexp.MustCompile(`(?m)^import "(.+)"$`)

// loadImports returns the packages from outside pkg/ that the APIs import, by path.
func loadImports(dir string, apis ...api) (map[string]*types.Package, error) {
	foreign := map[string]*types.Package{}
	for _, a := range apis {
		for _, source := range a.sources {
			for _, match := range importLine.FindAllStringSubmatch(source, -1) {
				if !strings.HasPrefix(match[1], a.publicPrefix()) {
					foreign[match[1]] = nil
				}
			}
		}
	}
	if len(foreign) == 0 {
		return foreign, nil
	}
	loaded, err := load(dir, slices.Collect(maps.Keys(foreign))...)
	for _, pkg := range loaded {
		foreign[pkg.PkgPath] = pkg.Types
	}
	return foreign, err
}

func typeCheck(a api, foreign map[string]*types.Package) (*apidiff.Module, error) {
	from := importer{a.sources, maps.Clone(foreign)}
	module := &apidiff.Module{Path: a.module}
	for path := range a.sources {
		pkg, err := from.Import(path)
		if err != nil {
			return nil, err
		}
		module.Packages = append(module.Packages, pkg)
	}
	return module, nil
}

// importer makes packages of an API's sources.
type importer struct {
	sources map[string]string
	done    map[string]*types.Package
}

func (i importer) Import(path string) (*types.Package, error) {
	if pkg := i.done[path]; pkg != nil {
		return pkg, nil
	}
	source, ok := i.sources[path]
	if !ok {
		return nil, errors.New("the package is missing")
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: i, IgnoreFuncBodies: true}
	i.done[path], err = config.Check(path, files, []*ast.File{file}, nil)
	return i.done[path], err
}

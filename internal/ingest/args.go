// Package ingest reads the files of several sources as one series of records,
// and publishes such a series in batches.
package ingest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is a file of one source's records, or of one table's changes.
type File struct{ Source, Path string }

// ParseArgs reads arguments of the form SOURCE=FILE or JOIN.SOURCE=FILE, and returns the files of
// each join. An input that reads the rows of another of the given joins takes no file.
func ParseArgs(joins []*spec.Spec, args []string) ([][]File, error) {
	inputs := fileInputs(joins)
	if len(args) == 0 {
		return nil, fmt.Errorf("name the files to read, as in %s=FILE", strings.Join(namesOf(inputs, joins), "=FILE "))
	}
	files := make([][]File, len(joins))
	for _, arg := range args {
		name, path, _ := strings.Cut(arg, "=")
		if path == "" {
			return nil, fmt.Errorf("%q is not SOURCE=FILE, as in %s=%s", arg, namesOf(inputs, joins)[0], strings.TrimSuffix(arg, "="))
		}
		in, err := findInput(joins, inputs, name)
		if err != nil {
			return nil, err
		}
		files[in.join] = append(files[in.join], File{in.source, path})
	}
	return files, nil
}

// input is a source or a table of one of several joins.
type input struct {
	join   int
	source string
}

func fileInputs(joins []*spec.Spec) (inputs []input) {
	for i, join := range joins {
		for _, source := range spec.Inputs(join) {
			if !slices.ContainsFunc(joins, func(other *spec.Spec) bool { return other.Name == source.From.Join }) {
				inputs = append(inputs, input{i, source.Name})
			}
		}
	}
	return inputs
}

func namesOf(inputs []input, joins []*spec.Spec) (names []string) {
	for _, in := range inputs {
		if len(joins) == 1 {
			names = append(names, in.source)
		} else {
			names = append(names, joins[in.join].Name+"."+in.source)
		}
	}
	return names
}

func findInput(joins []*spec.Spec, inputs []input, name string) (input, error) {
	means := func(join int, source string) bool { return name == source || name == joins[join].Name+"."+source }
	found := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return !means(in.join, in.source) })
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return input{}, fmt.Errorf("several joins have a source %q: write %s", name, strings.Join(namesOf(found, joins), " or "))
	case len(joins) == 1:
		return input{}, spec.NoInput(joins[0], name)
	}
	for i, join := range joins {
		for _, source := range spec.Inputs(join) {
			if means(i, source.Name) {
				return input{}, fmt.Errorf("%s gets the rows of join %s: leave out its file, or that join", name, source.From.Join)
			}
		}
	}
	return input{}, fmt.Errorf("no join has a source %q: files go to %s", name, strings.Join(namesOf(inputs, joins), ", "))
}

// CheckStdin refuses to read standard input twice.
func CheckStdin(files []File) error {
	isStdin := func(f File) bool { return f.Path == Stdin }
	if i := slices.IndexFunc(files, isStdin); i >= 0 && slices.ContainsFunc(files[i+1:], isStdin) {
		return errors.New("standard input can be read only once: save it to a file, which several sources can be given")
	}
	return nil
}

// OncePerSubject drops a file if an earlier argument already publishes the same file to the same
// subject.
func OncePerSubject(join *spec.Spec, files []File) (kept []File) {
	for _, f := range files {
		sharers := spec.SameSubject(join, spec.InputIndex(join, f.Source))
		if !slices.ContainsFunc(kept, func(g File) bool { return slices.Contains(sharers, spec.InputIndex(join, g.Source)) && f.sameAs(g) }) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (f File) sameAs(g File) bool {
	one, _ := os.Stat(f.Path)
	other, _ := os.Stat(g.Path)
	return f.Path == g.Path || os.SameFile(one, other)
}

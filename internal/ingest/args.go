// Package ingest reads the files of several sources as one series of records,
// and publishes such a series in batches.
package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is a file of one source's records.
type File struct{ Source, Path string }

// ParseArgs reads arguments of the form SOURCE=FILE.
func ParseArgs(join *spec.Spec, args []string) (files []File, err error) {
	names := join.SourceNames()
	if len(args) == 0 {
		return nil, fmt.Errorf("name the files to read, as in %s=FILE", strings.Join(names, "=FILE "))
	}
	for _, arg := range args {
		source, path, _ := strings.Cut(arg, "=")
		switch {
		case path == "":
			return nil, fmt.Errorf("%q is not SOURCE=FILE, as in %s=%s", arg, names[0], strings.TrimSuffix(arg, "="))
		case !slices.Contains(names, source):
			return nil, fmt.Errorf("join %q has no source %q: its sources are %s", join.Name, source, strings.Join(names, ", "))
		case path == Stdin && slices.ContainsFunc(files, func(f File) bool { return f.Path == Stdin }):
			return nil, errors.New("standard input can be read only once")
		}
		files = append(files, File{source, path})
	}
	return files, nil
}

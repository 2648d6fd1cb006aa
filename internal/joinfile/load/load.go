// Package load reads a join file, and the files that it names, from disk.
package load

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// maxDescriptors is how many bytes a join's descriptors may have together. They are
// stored with its settings, in one message.
const maxDescriptors = 512 << 10

// Protos says what is done about the files that proto settings name.
type Protos int

// The ways to treat those files.
const (
	Required  Protos = iota // a missing file is a mistake
	IfPresent               // a missing file leaves its source without a descriptor
	Ignored                 // no file is read
)

// JoinFile reads and checks the join file at path. Any error is a [*spec.Error].
func JoinFile(path string, protos Protos) (*spec.Spec, error) {
	text, err := readUpTo(path, joinfile.MaxSize+1)
	if err != nil {
		return nil, &spec.Error{Problem: "cannot read the join file: " + err.Error()}
	}
	join, err := joinfile.ParseWith(text, func(join *spec.Spec) *spec.Error { return describe(join, filepath.Dir(path), protos) })
	if bad, ok := errors.AsType[*spec.Error](err); ok {
		bad.File = path
	}
	return join, err
}

// describe gives each protobuf source its descriptor.
func describe(join *spec.Spec, dir string, protos Protos) *spec.Error {
	total := 0
	for i, source := range spec.Inputs(join) {
		if source.Format != spec.FormatProtobuf || protos == Ignored {
			continue
		}
		if _, err := os.Stat(resolve(dir, source.Proto.File)); protos == IfPresent && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		err := describeSource(source, dir)
		if total += len(source.Proto.Descriptor); err == nil && total > maxDescriptors {
			err = fmt.Errorf("the join's descriptors come to %d bytes, over the limit of %d: move the message to a file with fewer imports", total, maxDescriptors)
		}
		if err != nil {
			return spec.Mistake(spec.InputPath(join, i)+".proto", err.Error())
		}
	}
	return nil
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readUpTo(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// maxProtoFile is how many bytes a .proto file or a descriptor set may have.
const maxProtoFile = 16 << 20

// compile reads a .proto file or a descriptor set, whose path is relative to dir.
// The well-known types need be in neither.
func compile(dir, path string) (files []protoreflect.FileDescriptor, _ error) {
	content, err := readProto(resolve(dir, path))
	if err != nil {
		return nil, fmt.Errorf("cannot read proto.file, which is relative to the join file: %w", err)
	}
	names, resolver := []string{filepath.Base(path)}, fromSource(importRoots(dir, path))
	var set descriptorpb.FileDescriptorSet
	if filepath.Ext(path) != ".proto" && proto.Unmarshal(content, &set) == nil && len(set.File) > 0 {
		names, resolver = fromSet(&set)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}
	compiled, err := compiler.Compile(context.Background(), names...)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as .proto source or a descriptor set: %w", path, err)
	}
	for _, file := range compiled {
		files = append(files, file)
	}
	return files, nil
}

// importRoots returns the folders to search for a .proto file's imports: the file's own folder,
// each parent folder that path names, and dir.
func importRoots(dir, path string) (roots []string) {
	for at := filepath.Dir(path); at != filepath.Dir(at); at = filepath.Dir(at) {
		roots = append(roots, resolve(dir, at))
	}
	return append(roots, dir)
}

func fromSource(roots []string) protocompile.ResolverFunc {
	return func(name string) (protocompile.SearchResult, error) {
		for _, root := range roots {
			if content, err := readProto(filepath.Join(root, name)); !errors.Is(err, fs.ErrNotExist) {
				return protocompile.SearchResult{Source: bytes.NewReader(content)}, err
			}
		}
		return protocompile.SearchResult{}, fmt.Errorf("the import %s is not under %s: put it there, or use a descriptor set", name, strings.Join(roots, " or "))
	}
}

func fromSet(set *descriptorpb.FileDescriptorSet) (names []string, _ protocompile.ResolverFunc) {
	byName := map[string]*descriptorpb.FileDescriptorProto{}
	for _, file := range set.File {
		names, byName[file.GetName()] = append(names, file.GetName()), file
	}
	return names, func(name string) (protocompile.SearchResult, error) {
		if file := byName[name]; file != nil {
			return protocompile.SearchResult{Proto: file}, nil
		}
		return protocompile.SearchResult{}, fmt.Errorf("the set lacks the import %s: make it with protoc --include_imports, or with buf build", name)
	}
}

func readProto(path string) ([]byte, error) {
	content, err := readUpTo(path, maxProtoFile+1)
	if len(content) > maxProtoFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB: leave out what the message does not need", path, maxProtoFile>>20)
	}
	return content, err
}

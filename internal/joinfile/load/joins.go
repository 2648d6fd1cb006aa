package load

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// Joins reads the join files at the given paths, each of which is a file or a folder. A join comes
// after the joins whose rows it reads, and otherwise in the order given. Any error is a
// [*spec.Error].
func Joins(paths []string, protos Protos) ([]*spec.Spec, error) {
	files, err := Files(paths)
	if err != nil {
		return nil, err
	}
	var joins []*spec.Spec
	fileOf := map[string]string{}
	for _, file := range files {
		join, err := JoinFile(file, protos)
		if err != nil {
			return nil, err
		}
		if first, taken := fileOf[join.Name]; taken {
			return nil, &spec.Error{File: file, Problem: fmt.Sprintf("join %q is already in %s: give each join one file, and a name of its own", join.Name, first)}
		}
		sharesQuery := func(other *spec.Spec) bool { return other.Query.Subject == join.Query.Subject }
		if i := slices.IndexFunc(joins, sharesQuery); i >= 0 && join.Query.Subject != "" {
			return nil, &spec.Error{File: file, Problem: fmt.Sprintf("join %s has the same query.subject, so either join might answer a request: give each a subject of its own", joins[i].Name)}
		}
		joins, fileOf[join.Name] = append(joins, join), file
	}
	return inOrder(joins, fileOf)
}

// Files returns the paths with each folder replaced by its join files.
func Files(paths []string) (files []string, _ error) {
	for _, path := range paths {
		if !isFolder(path) {
			files = append(files, path)
			continue
		}
		inside, err := filesIn(path)
		if err != nil {
			return nil, err
		}
		files = append(files, inside...)
	}
	return files, nil
}

// filesIn returns the join files in a folder. It skips hidden files, such as an editor's lock, and
// does not enter subfolders. A mounted ConfigMap has each file as a link, and twice more in hidden
// folders.
func filesIn(folder string) (files []string, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, &spec.Error{Problem: "cannot read the folder of joins: " + err.Error()}
	}
	for _, entry := range entries {
		path, ext := filepath.Join(folder, entry.Name()), filepath.Ext(entry.Name())
		if (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(entry.Name(), ".") && !isFolder(path) {
			files = append(files, path)
		}
	}
	if len(files) == 0 {
		return nil, &spec.Error{File: folder, Problem: "this folder has no join file: add one whose name ends in .yaml or .yml"}
	}
	return files, nil
}

// isFolder reports whether path is a folder, following links. It ignores errors, which show when
// the path is read.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

package load_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func plainJoin(name string) string { return "name: " + name + "\nkey: id\nsources: {a: {}, b: {}}\n" }

// chainedJoin reads one join as its source, and another as its table.
func chainedJoin(name, source, table string) string {
	return "name: " + name + "\nsources: {a: {from: {join: " + source + "}}}\ntables: {t: {from: {join: " + table + "}, key: id, by: a:id}}\n"
}

// folderOf makes files, and links for the contents that start with "-> ".
func folderOf(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestJoins(t *testing.T) {
	for name, c := range map[string]struct {
		contents map[string]string
		paths    []string
		want     []string
		problem  string
	}{
		"a folder": {
			contents: map[string]string{
				"2.yml": plainJoin("x"), "1.yaml": plainJoin("y"), "README.md": "text", "shop.proto": "",
				".#1.yaml": "-> editor.1234", "old/1.yaml": plainJoin("y"), "folder.yaml/1.yaml": plainJoin("y"),
			},
			paths: []string{"."}, want: []string{"y", "x"},
		},
		"a mounted ConfigMap": {
			contents: map[string]string{
				"..2024_03_04_10_00_00.123/x.yaml": plainJoin("x"), "..2024_03_04_10_00_00.123/y.yaml": plainJoin("y"),
				"..data": "-> ..2024_03_04_10_00_00.123", "x.yaml": "-> ..data/x.yaml", "y.yaml": "-> ..data/y.yaml",
			},
			paths: []string{"."}, want: []string{"x", "y"},
		},
		"files of any name, and a link to a folder": {
			contents: map[string]string{".z.txt": plainJoin("z"), "real/x.yaml": plainJoin("x"), "link": "-> real"},
			paths:    []string{".z.txt", "link"}, want: []string{"z", "x"},
		},
		"a chain, part of which runs elsewhere": {
			contents: map[string]string{
				"1.yaml": chainedJoin("last", "second", "table"), "2.yaml": plainJoin("apart"), "3.yaml": chainedJoin("table", "first", "elsewhere"),
				"4.yaml": chainedJoin("second", "elsewhere", "first"), "5.yaml": plainJoin("first"),
			},
			paths: []string{"."}, want: []string{"first", "second", "table", "last", "apart"},
		},
		"a cycle": {
			contents: map[string]string{
				"1.yaml": chainedJoin("reader", "x", "plain"), "2.yaml": chainedJoin("x", "plain", "y"), "3.yaml": chainedJoin("y", "z", "plain"),
				"4.yaml": chainedJoin("z", "x", "plain"), "5.yaml": plainJoin("plain"),
			},
			paths: []string{"."}, problem: "2.yaml: join x reads y, which reads z, which reads x: ",
		},
		"two files with one name": {
			contents: map[string]string{"1.yaml": plainJoin("x"), "2.yaml": plainJoin("x")},
			paths:    []string{"."}, problem: `2.yaml: join "x" is already in 1.yaml`,
		},
		"an empty folder": {
			contents: map[string]string{"x.yaml": plainJoin("x"), "joins/x.json": "{}"},
			paths:    []string{"x.yaml", "joins"}, problem: "joins: this folder has no join file",
		},
		"a broken link": {
			contents: map[string]string{"x.yaml": plainJoin("x"), "y.yaml": "-> gone"},
			paths:    []string{"."}, problem: "cannot read the join file: open y.yaml",
		},
		"a bad file": {
			contents: map[string]string{"x.yaml": plainJoin("x"), "y.yaml": plainJoin("y") + "shards: many\n"},
			paths:    []string{"."}, problem: "y.yaml:4: ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(folderOf(t, c.contents))
			joins, err := load.Joins(c.paths, load.Required)
			if c.problem != "" {
				if bad, ok := errors.AsType[*spec.Error](err); !ok || !strings.Contains(bad.Error(), c.problem) {
					t.Fatalf("got %v, want a mistake with %q", err, c.problem)
				}
				return
			}
			var got []string
			for _, join := range joins {
				got = append(got, join.Name)
			}
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %v, %v, want %v", got, err, c.want)
			}
		})
	}
}

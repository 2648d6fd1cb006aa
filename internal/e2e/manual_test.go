package e2e

import (
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join("../..", pattern))
		testkit.Must(t, err)
		paths = append(paths, found...)
	}
	return paths
}

// unindented returns whole lines, with a line end before the first.
func unindented(code string) string {
	return regexp.MustCompile(`\n[ \t]+`).ReplaceAllString("\n"+code, "\n")
}

// runExamples returns the bodies of the Example functions that go test runs, which are
// those with an output to check.
func runExamples(t *testing.T) (bodies []string) {
	t.Helper()
	for _, path := range glob(t, "pkg/*/*_test.go") {
		source, files := readFile(t, path), token.NewFileSet()
		file, err := parser.ParseFile(files, path, source, parser.ParseComments)
		testkit.Must(t, err)
		for _, example := range doc.Examples(file) {
			if example.Output != "" {
				bodies = append(bodies, unindented(source[files.Position(example.Code.Pos()).Offset:files.Position(example.Code.End()).Offset]))
			}
		}
	}
	return bodies
}

// The manual's Go code is compiled and run because each block is a copy from an Example.
func TestGoInTheManualIsFromExamplesThatRun(t *testing.T) {
	t.Parallel()
	bodies, blocks := runExamples(t), 0
	for _, page := range glob(t, "*.md", "docs/*.md", "docs/*/*.md", "examples/*.md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readFile(t, page), -1) {
			blocks++
			if code := unindented(block[1]); !slices.ContainsFunc(bodies, func(body string) bool { return strings.Contains(body, code) }) {
				t.Errorf("%s has Go code that is in no Example under pkg/ with an output: copy it from one\n%s", page, block[1])
			}
		}
	}
	if blocks == 0 {
		t.Error("the manual has no Go code")
	}
}

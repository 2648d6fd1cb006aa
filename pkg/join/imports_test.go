package join_test

import (
	"go/build"
	"strings"
	"testing"
)

func TestImportsPointInwards(t *testing.T) {
	const module = "github.com/jetjoin/jetjoin"
	for _, dir := range []string{".", "../subjects"} {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			nats := strings.HasPrefix(path, "github.com/nats-io/") || strings.HasPrefix(path, "github.com/synadia-io/")
			if nats || strings.HasPrefix(path, module) && path != module+"/pkg/subjects" {
				t.Errorf("package %s imports %s", pkg.Name, path)
			}
		}
	}
}

package join_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "join.yaml")
	check := func(want string) {
		t.Helper()
		_, err := join.Load(path)
		if _, ok := errors.AsType[*join.Error](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s…", err, want)
		}
	}
	check("cannot read the join file: open " + path)
	for text, want := range map[string]string{
		"name: j\nshard: 1\n":        path + ":2: unknown setting",
		strings.Repeat("1,2\n", 3e5): path + ":1: the file is over 1 MiB",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		check(want)
	}
}

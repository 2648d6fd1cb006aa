package e2e

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the transcripts of commands that need no server of the test's.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "unescape": unescape},
	})
}

// exits is "exits CODE PROGRAM ARGS...": exec for a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		_, scanErr := fmt.Sscanf(err.Error(), "exit status %d", &code)
		ts.Check(scanErr)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// unescape is "unescape FILE": each \xNN in the file becomes that byte, so that
// a script in UTF-8 can hold a file that is not.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	file := regexp.MustCompile(`\\x..`).ReplaceAllStringFunc(ts.ReadFile(args[0]), func(escape string) string {
		b, err := hex.DecodeString(escape[2:])
		ts.Check(err)
		return string(b)
	})
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(file), 0o600))
}

// Package deploy checks what jetjoin ships for deployment and installation, as
// far as can be done without a container engine. The script run installs the
// tools that the checks need, and runs them.
package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

const module = "github.com/jetjoin/jetjoin"

// patience is long, so that only what is broken runs out of it.
const patience = 2 * time.Minute

var (
	checkout string
	scratch  string // for what several tests share
)

func TestMain(m *testing.M) {
	var err error
	if checkout, err = filepath.Abs("../.."); err != nil {
		log.Fatal(err)
	}
	if scratch, err = os.MkdirTemp("", "jetjoin-deploy"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// command returns a command that runs in dir, with variables added to ours.
func command(dir string, env []string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	return cmd
}

// try returns a command's standard output. Its error holds all that was printed.
func try(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := try(cmd)
	must(t, err)
	return out
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused is how a check shows that it can fail: given something broken on
// purpose, it must return an error that names the fault.
func refused(t *testing.T, err error, fault string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fault) {
		t.Errorf("want an error with %q, got: %v", fault, err)
	}
}

// fatal is an error that waiting will not cure.
type fatal struct{ error }

func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if errors.As(err, new(fatal)) || time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// shipped returns a file of the checkout.
func shipped(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(checkout, name))
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// decode reads YAML, and so also JSON.
func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// submatches returns the first group of each match.
func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// submatch returns the first group of the first match, which must exist.
func submatch(t *testing.T, pattern, text string) string {
	t.Helper()
	found := submatches(pattern, text)
	if found == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return found[0]
}

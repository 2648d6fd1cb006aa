// Package build compiles jetjoin's programs, from this source or from the release.
package build

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const module = "github.com/jetjoin/jetjoin"

// releaseCommit is the release that users upgrade from.
const releaseCommit = "ee3bf71c9319917c00681bfa8e464d2db5efa339"

// Program builds cmd/name into dir, with any flags of go build, and returns its path.
func Program(ctx context.Context, dir, name string, flags ...string) (string, error) {
	path := filepath.Join(dir, name)
	args := append(append([]string{"build", "-o", path}, flags...), module+"/cmd/"+name)
	_, err := output(ctx, "go", args...)
	return path, err
}

// Release builds the release's worker from git history, under dir, and returns its path.
func Release(ctx context.Context, dir string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(dir, "release-"); err != nil {
		return "", err
	}
	archive, path := filepath.Join(dir, "source.tar"), filepath.Join(dir, "worker")
	if _, err := output(ctx, "git", "-C", root, "archive", "-o", archive, releaseCommit); err != nil {
		return "", fmt.Errorf("%w: the release is built from history, so a shallow clone needs git fetch --unshallow", err)
	}
	if _, err := output(ctx, "tar", "-xf", archive, "-C", dir); err != nil {
		return "", err
	}
	_, err = output(ctx, "go", "build", "-C", dir, "-o", path, "./cmd/worker")
	return path, err
}

// Root returns the folder of the module's source.
func Root(ctx context.Context) (string, error) {
	return output(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module)
}

// output runs a command to its end, and returns what it printed.
func output(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(bytes.TrimSpace(out)), nil
}

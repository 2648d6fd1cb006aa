// Package build compiles jetjoin's programs, from this source or from the release.
package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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

// Profiled is [Program] for a program that also serves package profile on its standard input.
func Profiled(ctx context.Context, dir, name string) (string, error) {
	const hook = `package main

import (
	"os"

	"` + module + `/internal/profile"
)

func init() { go profile.Serve(os.Stdin) }
`
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	hookFile, overlayFile := filepath.Join(dir, "hook.go"), filepath.Join(dir, "hook.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(root, "cmd", name, "hook.go"):        hookFile,
		filepath.Join(root, "internal/profile/profile.go"): filepath.Join(root, "bench/internal/profile/profile.go"),
	}})
	if err := errors.Join(err, os.WriteFile(hookFile, []byte(hook), 0o600), os.WriteFile(overlayFile, overlay, 0o600)); err != nil {
		return "", err
	}
	return Program(ctx, dir, name, "-overlay", overlayFile)
}

// Release returns the path of the release's worker. It builds that from git history the first
// time, and keeps it in the user's cache, or under dir if there is none.
func Release(ctx context.Context, dir string) (string, error) {
	if cache, err := os.UserCacheDir(); err == nil && os.MkdirAll(filepath.Join(cache, "jetjoin"), 0o700) == nil {
		dir = filepath.Join(cache, "jetjoin")
	}
	path := filepath.Join(dir, strings.Join([]string{"worker", releaseCommit, runtime.Version(), runtime.GOARCH}, "-"))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	source, err := os.MkdirTemp(dir, "release-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	archive, built := filepath.Join(source, "source.tar"), filepath.Join(source, "worker")
	if _, err := output(ctx, "git", "-C", root, "archive", "-o", archive, releaseCommit); err != nil {
		return "", fmt.Errorf("%w: the release is built from history, so a shallow clone needs git fetch --unshallow", err)
	}
	if _, err := output(ctx, "tar", "-xf", archive, "-C", source); err != nil {
		return "", err
	}
	if _, err := output(ctx, "go", "build", "-C", source, "-buildvcs=false", "-o", built, "./cmd/worker"); err != nil {
		return "", err
	}
	return path, os.Rename(built, path)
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

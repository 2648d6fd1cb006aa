//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// releaseCommit is the release that users upgrade from, and roll back to.
const releaseCommit = "13ba6f9a742f29125b468cf6333a43c03b2f65fd"

// withRelease builds the release's worker from git history, and lends it to use.
func withRelease(ctx context.Context, use func(program) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root, err := moduleRoot(ctx)
	if err != nil {
		return err
	}
	archive, release := filepath.Join(dir, "source.tar"), program{"release", filepath.Join(dir, "worker")}
	if _, err := output(ctx, "git", "-C", root, "archive", "-o", archive, releaseCommit); err != nil {
		return fmt.Errorf("%w: the release is built from history, so a shallow clone needs git fetch --unshallow", err)
	}
	if _, err := output(ctx, "tar", "-xf", archive, "-C", dir); err != nil {
		return err
	}
	if _, err := output(ctx, "go", "build", "-C", dir, "-o", release.path, "./cmd/worker"); err != nil {
		return err
	}
	return use(release)
}

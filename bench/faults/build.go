//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jetjoin/jetjoin/bench/internal/build"
)

// program is a built worker.
type program struct{ name, path string }

// patch replaces the one place in a file of the module that has some text.
type patch struct{ file, old, new string }

// withWorker builds the worker from the module's source, with patches to
// different files, and lends use the program. The source itself is not touched.
func withWorker(ctx context.Context, patches []patch, use func(program) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-worker-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(ctx, dir, patches)
	if err != nil {
		return err
	}
	path, err := build.Program(ctx, dir, "worker", "-overlay", overlay)
	if err != nil {
		return err
	}
	return use(program{"main", path})
}

func writeOverlay(ctx context.Context, dir string, patches []patch) (path string, _ error) {
	root, err := build.Root(ctx)
	if err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for i, p := range patches {
		original, patched := filepath.Join(root, p.file), filepath.Join(dir, fmt.Sprintf("%d.go", i))
		source, err := os.ReadFile(original)
		if err != nil {
			return "", err
		}
		if n := bytes.Count(source, []byte(p.old)); n != 1 {
			return "", fmt.Errorf("the patch no longer applies: %s has %q %d times, not once", p.file, p.old, n)
		}
		if err := os.WriteFile(patched, bytes.Replace(source, []byte(p.old), []byte(p.new), 1), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[original] = patched
	}
	text, err := json.Marshal(overlay)
	path = filepath.Join(dir, "overlay.json")
	return path, errors.Join(err, os.WriteFile(path, text, 0o600))
}

// withRelease builds the release's worker, and lends it to use.
func withRelease(ctx context.Context, use func(program) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path, err := build.Release(ctx, dir)
	if err != nil {
		return err
	}
	return use(program{"release", path})
}

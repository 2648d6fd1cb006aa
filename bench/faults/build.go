//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const module = "github.com/jetjoin/jetjoin"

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
	built := program{"main", filepath.Join(dir, "worker")}
	if _, err := output(ctx, "go", "build", "-overlay", overlay, "-o", built.path, module+"/cmd/worker"); err != nil {
		return err
	}
	return use(built)
}

func writeOverlay(ctx context.Context, dir string, patches []patch) (path string, _ error) {
	root, err := moduleRoot(ctx)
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

func moduleRoot(ctx context.Context) (string, error) {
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

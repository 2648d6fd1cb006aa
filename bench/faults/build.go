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

// patch replaces the one place in a file of the module that has some text.
type patch struct{ file, old, new string }

// withWorker builds the worker from the module's source, with patches to
// different files, and lends use the program. The source itself is not touched.
func withWorker(ctx context.Context, patches []patch, use func(program string) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-worker-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(ctx, dir, patches)
	if err != nil {
		return err
	}
	program := filepath.Join(dir, "worker")
	if _, err := goTool(ctx, "build", "-overlay", overlay, "-o", program, module+"/cmd/worker"); err != nil {
		return err
	}
	return use(program)
}

func writeOverlay(ctx context.Context, dir string, patches []patch) (path string, _ error) {
	root, err := goTool(ctx, "list", "-m", "-f", "{{.Dir}}", module)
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

func goTool(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(bytes.TrimSpace(out)), nil
}

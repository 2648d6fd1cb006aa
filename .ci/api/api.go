package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// api is what a module's public packages export.
type api struct {
	module string
	// sources has each package's declarations as Go text, by import path.
	sources map[string]string
}

// A baseline's files do not end in .go, so that no tool builds or lints them.
const extension = ".txt"

func (a api) publicPrefix() string { return a.module + "/pkg/" }

// write replaces the baseline in dir with a file for each package.
func (a api) write(dir string) error {
	stale, err := baselineFiles(dir)
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	for _, name := range stale {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for path, source := range a.sources {
		file := filepath.Join(dir, strings.TrimPrefix(path, a.publicPrefix())+extension)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func readAPI(dir, module string) (api, error) {
	names, err := baselineFiles(dir)
	if err != nil {
		return api{}, err
	}
	if len(names) == 0 {
		return api{}, fmt.Errorf("%s holds no baseline: write one from the release with -write", dir)
	}
	a := api{module, map[string]string{}}
	for _, name := range names {
		source, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return api{}, err
		}
		a.sources[a.publicPrefix()+strings.TrimSuffix(name, extension)] = string(source)
	}
	return a, nil
}

func baselineFiles(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, extension) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

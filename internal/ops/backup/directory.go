package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// claim creates or opens an empty directory, and puts a file in it so that no other backup can use the
// directory.
func claim(path string) (*os.Root, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	present, err := fs.ReadDir(dir.FS(), ".")
	if err == nil && len(present) > 0 {
		err = fs.ErrExist
	}
	var f *os.File
	if err == nil {
		f, err = dir.OpenFile(unfinishedName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s is not empty: name a new directory for each backup", path)
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, f.Close()
}

// seal completes a backup: it deletes leftover files, and writes the manifest.
func seal(dir *os.Root, m *manifest) error {
	data, err := m.encode()
	if err != nil {
		return err
	}
	keep := map[string]bool{unfinishedName: true}
	for _, f := range m.files() {
		keep[f.Name] = true
	}
	if err := errors.Join(sweep(dir, keep), dir.WriteFile(unfinishedName, data, 0o600), syncFile(dir, unfinishedName, os.O_WRONLY)); err != nil {
		return err
	}
	if err := dir.Rename(unfinishedName, manifestName); err != nil {
		return err
	}
	_ = syncFile(dir, ".", os.O_RDONLY) // not every file system can sync a directory
	return nil
}

func syncFile(dir *os.Root, name string, mode int) error {
	f, err := dir.OpenFile(name, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// sweep deletes the files that a backup has written in dir, except those named in keep.
func sweep(dir *os.Root, keep map[string]bool) error {
	present, err := fs.ReadDir(dir.FS(), ".")
	for _, entry := range present {
		if name := entry.Name(); !keep[name] && (strings.HasSuffix(name, ".s2") || strings.HasSuffix(name, coldSuffix) || name == unfinishedName) {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return err
}

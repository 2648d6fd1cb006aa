// Package disk is a worker's scratch space: files that are written once, and that may be lost at any time.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
)

const (
	folderPrefix = "jetjoin-spill-"
	lockName     = "lock"
)

// Error is a failure of the scratch space. It says nothing of what JetStream has.
type Error struct {
	Dir string
	Err error
}

func (e *Error) Error() string {
	return fmt.Sprintf("state that does not fit in memory cannot be kept under %s (--spill-dir): %v", e.Dir, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Dir keeps a process's files in a private folder, which exists only while it has a file.
// The process holds a lock in that folder, so a folder whose lock is free was left by a crash.
type Dir struct {
	parent string
	used   atomic.Int64

	mu     sync.Mutex
	folder string
	lock   *flock.Flock
	open   int
}

// New returns a Dir under a parent, which is the system's temporary directory if it is empty.
// New touches no file.
func New(parent string) *Dir {
	if parent == "" {
		parent = os.TempDir()
	}
	return &Dir{parent: parent}
}

// Used is how many bytes the files take.
func (d *Dir) Used() int64 { return d.used.Load() }

// Failed wraps an error in an [*Error].
func (d *Dir) Failed(err error) error { return &Error{d.parent, err} }

// Sweep deletes the folders that crashed processes have left. Other users' folders cannot be opened, and stay.
func (d *Dir) Sweep() {
	entries, _ := os.ReadDir(d.parent)
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), folderPrefix) {
			continue
		}
		folder := filepath.Join(d.parent, e.Name())
		lock := flock.New(filepath.Join(folder, lockName), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			_ = os.RemoveAll(folder) // under the lock, which a process that is making the folder waits for
			_ = lock.Close()
			_ = os.RemoveAll(folder) // Windows deletes no file that is open
		}
	}
}

func (d *Dir) create() (file *os.File, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lock != nil {
		file, err = os.CreateTemp(d.folder, "")
	}
	if d.lock == nil || errors.Is(err, fs.ErrNotExist) { // someone has emptied the parent
		if err = d.makeFolder(); err == nil {
			file, err = os.CreateTemp(d.folder, "")
		}
	}
	if err != nil {
		d.removeFolderIfEmpty()
		return nil, d.Failed(err)
	}
	d.open++
	return file, nil
}

func (d *Dir) makeFolder() error {
	if err := os.MkdirAll(d.parent, 0o700); err != nil {
		return err
	}
	for {
		folder, err := os.MkdirTemp(d.parent, folderPrefix)
		if err != nil {
			return err
		}
		if d.lock != nil {
			_ = d.lock.Close()
		}
		d.folder, d.lock = folder, flock.New(filepath.Join(folder, lockName))
		if err := d.lock.Lock(); err != nil {
			return err
		}
		// Another process's Sweep may have come between making the lock's file and locking it.
		if _, err := os.Stat(d.lock.Path()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

func (d *Dir) remove(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open--
	d.removeFolderIfEmpty()
}

func (d *Dir) removeFolderIfEmpty() {
	if d.open == 0 && d.lock != nil {
		_ = d.lock.Close()
		_ = os.RemoveAll(d.folder)
		d.lock = nil
	}
}

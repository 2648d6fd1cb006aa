package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// expand replaces variables and a leading ~, unless a file has that very name.
func expand(path string) string {
	if exists(path) {
		return path
	}
	path = os.ExpandEnv(path)
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		return inHome(rest)
	}
	return path
}

// inHome returns a path in the account's home, where the nats CLI looks, or
// failing that in $HOME.
func inHome(path string) string {
	if account, err := user.Current(); err == nil && exists(filepath.Join(account.HomeDir, path)) {
		return filepath.Join(account.HomeDir, path)
	}
	home, _ := os.UserHomeDir() // without one, the file is not found
	return filepath.Join(home, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readFile(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", notAFile(err)
	}
	return string(text), nil
}

func notAFile(err error) error { return fmt.Errorf("must name a file: %w", withoutPath(err)) }

// withoutPath drops the path from an error, since it may be a misplaced secret.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

package flink

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
)

// Files is the absolute path of a directory that has a folder of files for each table.
type Files string

func (f Files) folder(table string) string { return filepath.Join(string(f), table) }

// Paths returns a table's files.
func (f Files) Paths(table string) ([]string, error) { return list(f.folder(table)) }

func list(dir string) (paths []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths, err
}

// Write deals a table's records out over several files, each in their order, so that
// every one of Flink's readers has one.
func (f Files) Write(table string, records iter.Seq[[]byte]) error {
	return f.WriteByKey(table, func(yield func(int, []byte) bool) {
		n := 0
		for record := range records {
			if !yield(n, record) {
				return
			}
			n++
		}
	})
}

// WriteByKey is like Write, but the records with one key go to one file, and so keep their order.
func (f Files) WriteByKey(table string, records iter.Seq2[int, []byte]) (err error) {
	var parts []*bufio.Writer
	for reader := range readers() {
		file, failed := create(filepath.Join(f.folder(table), strconv.Itoa(reader)+".jsonl"))
		if failed != nil {
			return failed
		}
		lines := bufio.NewWriterSize(file, 1<<20)
		defer func() { err = errors.Join(err, lines.Flush(), file.Close()) }()
		parts = append(parts, lines)
	}
	for key, record := range records {
		lines := parts[key%len(parts)]
		_, _ = lines.Write(record) // Flush reports it
		_ = lines.WriteByte('\n')
	}
	return nil
}

func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.Create(path)
}

func (f Files) copyFirstLines(to Files, tables []Table) error {
	for _, table := range tables {
		paths, err := f.Paths(table.Name)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if err := copyFirstLine(filepath.Join(to.folder(table.Name), filepath.Base(path)), path); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFirstLine(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	line, err := bufio.NewReader(source).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	file, err := create(to)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// readRows gives the text of each file in a directory to add.
func readRows(dir string, add func(lines []byte) error) error {
	paths, err := list(dir)
	if err != nil {
		return err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := add(text); err != nil {
			return err
		}
	}
	return nil
}

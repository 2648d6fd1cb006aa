package flink

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// writeInput deals each source out over several files, each in time order, so
// that every one of Flink's readers has one.
func writeInput(dir string, w workload.Workload, readers int) error {
	for _, source := range []string{workload.Left, workload.Right} {
		if err := os.MkdirAll(filepath.Join(dir, source), 0o700); err != nil {
			return err
		}
		for reader := range readers {
			mine := func(n int) bool { return workload.Source(n) == source && n/2%readers == reader }
			if err := writeFile(filepath.Join(dir, source, strconv.Itoa(reader)+".json"), w, mine); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeFile(path string, w workload.Workload, include func(n int) bool) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	for n := range w.Order() {
		if include(n) {
			_, _ = lines.Write(append(w.AppendRecord(lines.AvailableBuffer(), n), '\n')) // Flush reports it
		}
	}
	return errors.Join(lines.Flush(), file.Close())
}

func checkRows(dir string, w workload.Workload) error {
	parts, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	rows := w.Rows()
	for _, part := range parts {
		text, err := os.ReadFile(filepath.Join(dir, part.Name()))
		if err != nil {
			return err
		}
		if err := rows.AddLines(text); err != nil {
			return err
		}
	}
	return rows.Complete()
}

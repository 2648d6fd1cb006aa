package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// deadFile is the --dead flag of once and replay.
type deadFile struct {
	path string
	file *os.File
}

func (d *deadFile) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&d.path, "dead", "", "write dead letters to this `file`; - prints them with the rows")
}

func (d *deadFile) checkIsNoneOf(inputs []string) error {
	dead, err := os.Stat(d.path)
	for _, path := range inputs {
		if info, _ := os.Stat(path); err == nil && dead.Mode().IsRegular() && os.SameFile(dead, info) {
			return fmt.Errorf("--dead would overwrite the input %s: name another file", path)
		}
	}
	return nil
}

// create returns where dead letters go, or nil if the flag was not given.
func (d *deadFile) create() (_ io.Writer, err error) {
	switch d.path {
	case "":
		return nil, nil
	case "-":
		return os.Stdout, nil
	}
	d.file, err = os.Create(d.path)
	return d.file, err
}

func (d *deadFile) close() error {
	if d.file == nil {
		return nil
	}
	return d.file.Close()
}

// Package profile takes CPU profiles of this process, or of a child that calls [Serve].
package profile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"time"
)

// Start profiles this process. The file appears when stop has made it whole.
func Start(path string) (stop func() error, _ error) {
	file, err := os.Create(path + ".part")
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return errors.Join(file.Close(), os.Rename(file.Name(), path))
	}, nil
}

// Serve profiles this process whenever [Ask] tells it to, until its orders end.
func Serve(orders io.Reader) {
	for lines := bufio.NewScanner(orders); lines.Scan(); {
		stop, err := Start(lines.Text())
		if lines.Scan(); err == nil {
			err = stop()
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "profiling:", err)
		}
	}
}

// Ask is [Start] for the process that reads the orders.
func Ask(orders io.Writer, path string) (stop func() error, _ error) {
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(orders, path); err != nil {
		return nil, err
	}
	return func() error {
		if _, err := fmt.Fprintln(orders); err != nil {
			return err
		}
		for asked := time.Now(); ; time.Sleep(20 * time.Millisecond) {
			if _, err := os.Stat(path); err == nil || time.Since(asked) > 30*time.Second {
				return err
			}
		}
	}, nil
}

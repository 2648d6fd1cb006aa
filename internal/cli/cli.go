// Package cli is what the worker and feeder commands share: exit codes, the
// version, signals, and the flags that name a join.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/oklog/run"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Main runs a command line and returns the exit code: 0 when done, 1 for a
// failure, 2 for bad usage or a bad join file.
func Main(root *cobra.Command) int {
	root.Version = version
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		var note string
		root.Version, note = versionOf(build)
		root.SetVersionTemplate("{{.Name}} version {{.Version}}" + note + "\n")
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	if len(os.Args) == 1 {
		root.SetOut(os.Stderr)
		root.InitDefaultCompletionCmd()
		_ = root.Help() // it only prints
		return 2
	}

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	PrintLines(os.Stderr, strings.Split(root.Name()+": "+tidy(err), "\n"))
	if _, badFile := errors.AsType[*spec.Error](err); badFile {
		return 2
	}
	// Cobra's own errors are all about usage, and never pass through Action.
	_, failed := errors.AsType[failure](err)
	if _, misused := errors.AsType[usageError](err); failed && !misused && !errors.Is(err, connect.ErrUsage) {
		return 1
	}
	fmt.Fprintf(os.Stderr, "See %s --help.\n", cmd.CommandPath())
	return 2
}

// A mistyped command line is quoted in the error, with any secret in it.
var quotedSecret = regexp.MustCompile(`(://)\S*(@)` +
	`|(shorthand flag: '.') in (?s:.*)` +
	`|(bad flag syntax: -+[a-z-]*)(?s:.*)` +
	`|(invalid argument) ".*"( for "--(?:tlsfirst|no-context)" flag).*`)

func tidy(err error) string {
	message := connect.Redact(quotedSecret.ReplaceAllString(err.Error(), "$1$2$3$4$5$6"))
	return strings.TrimSpace(strings.ReplaceAll(message, "\t", "  "))
}

type (
	failure    struct{ error }
	usageError struct{ error }
)

func (f failure) Unwrap() error { return f.error }

// Usage marks an error as a mistake on the command line.
func Usage(err error) error { return usageError{err} }

// Action makes a command's RunE of a function whose context ends on SIGINT or
// SIGTERM. A second signal kills the process.
func Action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		var group run.Group
		group.Add(run.SignalHandler(ctx, os.Interrupt, syscall.SIGTERM))
		group.Add(func() error {
			err = do(ctx, args)
			return nil
		}, func(error) { cancel() })
		if signalled := errors.Is(group.Run(), run.ErrSignal); signalled && errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		if err != nil {
			return failure{err}
		}
		return nil
	}
}

// PrintLines prints lines that may hold users' text.
func PrintLines(w io.Writer, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, term.Text(line))
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/load"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/worker/memory"
)

type onceFlags struct {
	cli.JoinFile
	dead   string
	noSort bool
}

func onceCommand() *cobra.Command {
	var flags onceFlags
	cmd := &cobra.Command{
		Use:   "once -c FILE SOURCE=FILE...",
		Short: "Join files, print the rows and exit",
		Long: `Join files through an embedded server, print the rows and exit.

Files are JSON Lines, a JSON array, CSV or TSV, gzipped or not; - is standard input.
With time in the join file, they are sorted by it. A field or column named $time,
$header.NAME or $subject.N supplies that value.
The same files always give the same rows in the same order.`,
		Example: `  worker once -c people.yaml gender=gender.jsonl age=age.csv
  worker once -c orders.yaml orders=orders.csv.gz payments=- --dead dead.jsonl`,
		RunE: cli.Action(flags.run),
	}
	flags.Register(cmd)
	cmd.Flags().StringVar(&flags.dead, "dead", "", "write dead letters to this `file`; - prints them with the rows")
	cmd.Flags().BoolVar(&flags.noSort, "no-sort", false, "keep the order of files with a time, to try lateness")
	return cmd
}

func (f *onceFlags) run(ctx context.Context, args []string) (err error) {
	spec, err := f.LoadWith(load.Ignored)
	if err != nil {
		return err
	}
	inputs, err := ingest.ParseArgs(spec, args)
	if err == nil {
		err = f.checkDeadIsNoInput(inputs)
	}
	if err != nil {
		return cli.Usage(err)
	}
	// Rows on the same terminal would tear a progress bar.
	merger, err := ingest.Open(ctx, ingest.Config{Spec: spec, Files: inputs, Stdin: os.Stdin, Trial: true, Messages: os.Stderr, NoProgress: term.IsTerminal(os.Stdout)})
	if errors.Is(err, ingest.ErrNoSubject) {
		return cli.Usage(err)
	} else if err != nil {
		return err
	}
	defer merger.Close()

	config := once.Config{
		Spec: spec, Input: merger, Rows: os.Stdout, Dead: io.Discard,
		Logger: term.Throttle(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))),
	}
	if f.dead == "-" {
		config.Dead = os.Stdout
	} else if f.dead != "" {
		file, createErr := os.Create(f.dead)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		config.Dead = file
	}

	if !f.noSort {
		if err := merger.Sort(ctx); err != nil {
			return err
		}
	}

	// With a reader such as head gone, writes must fail and not kill the process,
	// or the server's directory would stay behind.
	signal.Ignore(syscall.SIGPIPE)
	memory.Pace()
	counts, err := once.Run(ctx, config)
	if errors.Is(err, syscall.EPIPE) {
		return nil
	} else if err != nil {
		return err
	}
	cli.PrintLines(os.Stderr, once.Summary(spec, counts, merger.Unseen()))
	return merger.Err()
}

func (f *onceFlags) checkDeadIsNoInput(inputs []ingest.File) error {
	paths, err := f.Files()
	if err != nil {
		return err
	}
	for _, in := range inputs {
		paths = append(paths, in.Path)
	}
	dead, err := os.Stat(f.dead)
	for _, path := range paths {
		if info, _ := os.Stat(path); err == nil && dead.Mode().IsRegular() && os.SameFile(dead, info) {
			return fmt.Errorf("--dead would overwrite the input %s: name another file", path)
		}
	}
	return nil
}

package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

type onceFlags struct {
	cli.JoinFile
	resources resourceFlags
	dead      deadFile
	noSort    bool
}

func onceCommand() *cobra.Command {
	var flags onceFlags
	cmd := &cobra.Command{
		Use:   "once -c FILE SOURCE=FILE...",
		Short: "Join files, print the rows and exit",
		Long: `Join files as a worker would, with no server, print the rows and exit.

Files are JSON Lines, a JSON array, CSV or TSV, gzipped or not; - is standard input.
With time in the join file, they are sorted by it. A field or column named $time,
$header.NAME, $subject.N or $key supplies that value. If the files of all sources
have $time, records arrive at that time, so timeouts pass as they would live.
Any table takes a file, which is read first. With several joins, each gets the rows of
those that it reads, the last one's are printed, and a file may be JOIN.SOURCE=FILE.
The same files always give the same rows in the same order.`,
		Example: `  worker once -c people.yaml gender=gender.jsonl age=age.csv
  worker once -c orders.yaml orders=orders.csv.gz payments=- --dead dead.jsonl
  worker once -c joins/ paid.orders=orders.csv payments=payments.jsonl parcels=parcels.csv`,
		RunE: cli.Action(flags.run),
	}
	flags.Register(cmd)
	cli.AllowSeveral(cmd)
	flags.resources.register(cmd)
	flags.dead.register(cmd)
	cmd.Flags().BoolVar(&flags.noSort, "no-sort", false, "keep the order of files with a time, to try lateness")
	return cmd
}

func (f *onceFlags) run(ctx context.Context, args []string) (err error) {
	joins, err := f.LoadAll(load.Ignored)
	if err != nil {
		return err
	}
	files, err := f.filesOf(joins, args)
	if err != nil {
		return cli.Usage(err)
	}
	limits, err := f.resources.apply()
	if err != nil {
		return err
	}
	chain := once.Chain{Joins: joins, NoSort: f.noSort, Rows: os.Stdout, Limits: limits}
	for i, join := range joins {
		// Rows on the same terminal would tear a progress bar.
		merger, err := ingest.Open(ctx, ingest.Config{
			Spec: join, Files: files[i], Stdin: os.Stdin, Trial: true, SpillDir: limits.Dir, Messages: os.Stderr, NoProgress: term.IsTerminal(os.Stdout),
		})
		if errors.Is(err, ingest.ErrNoSubject) {
			return cli.Usage(err)
		} else if err != nil {
			return err
		}
		defer merger.Close()
		chain.Inputs = append(chain.Inputs, merger)
	}
	if chain.Dead, err = f.dead.create(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.dead.close()) }()

	// With a reader such as head gone, writes must fail and not kill the process.
	signal.Ignore(syscall.SIGPIPE)
	summary, err := chain.Run(ctx)
	if errors.Is(err, syscall.EPIPE) {
		return nil
	} else if err != nil {
		return err
	}
	cli.PrintLines(os.Stderr, summary)
	return chain.Err()
}

// filesOf returns the files of each join.
func (f *onceFlags) filesOf(joins []*spec.Spec, args []string) ([][]ingest.File, error) {
	if err := once.CheckChain(joins); err != nil {
		return nil, err
	}
	files, err := ingest.ParseArgs(joins, args)
	all := slices.Concat(files...)
	return files, cmp.Or(err, ingest.CheckStdin(all), f.checkDeadIsNoInput(all))
}

func (f *onceFlags) checkDeadIsNoInput(inputs []ingest.File) error {
	paths, err := f.Files()
	if err != nil {
		return err
	}
	for _, in := range inputs {
		paths = append(paths, in.Path)
	}
	return f.dead.checkIsNoneOf(paths)
}

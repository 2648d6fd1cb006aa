package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/worker/router"
)

type replayFlags struct {
	cli.Target
	replay    once.Replay
	dead      deadFile
	resources resourceFlags
}

func replayCommand() *cobra.Command {
	flags := replayFlags{replay: once.Replay{Rows: os.Stdout, Progress: os.Stderr, Route: router.Drain}}
	cmd := &cobra.Command{
		Use:   "replay -c FILE",
		Short: "Join what your streams have stored, print the rows and exit",
		Long: `Join what the streams in the file's from and bucket have stored, as a new join would,
print the rows and exit. It needs no join, creates none, and disturbs none that is running.

Records arrive when their streams stored them, so timeouts pass as they did then, and
tables are as they were at each record's time. A warning says where a stream no longer
has what that takes. The file's output is not used.`,
		Example: `  worker replay -c orders.yaml --since 1h
  worker replay -c orders.yaml --since 2024-03-04T00:00:00Z --until 2024-03-11T00:00:00Z --dead dead.jsonl
  worker replay -c orders.yaml --since 7d --to 'orders.recomputed.{region}'`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(ctx context.Context, _ []string) error { return flags.run(ctx) }),
	}
	flags.Register(cmd)
	cmd.Flags().Func("since", "read records stored from this `time` on, or in the last duration such as 2h (default: from.start)", setTime(&flags.replay.Since))
	cmd.Flags().Func("until", "read what was stored up to this `time`, or this long ago (default: now)", setTime(&flags.replay.Until))
	cmd.Flags().StringVar(&flags.replay.To, "to", "", "publish the rows to this `subject`, which a stream must hold, and print none")
	flags.dead.register(cmd)
	flags.resources.register(cmd)
	return cmd
}

func (f *replayFlags) run(ctx context.Context) (err error) {
	if f.replay.Spec, err = f.Load(); err != nil {
		return err
	}
	files, _ := f.Files() // Load has found them
	if err := errors.Join(f.replay.Check(), f.dead.checkIsNoneOf(files)); err != nil {
		return cli.Usage(err)
	}
	if f.replay.Limits, err = f.resources.apply(); err != nil {
		return err
	}
	if term.IsTerminal(os.Stdout) && f.replay.To == "" {
		f.replay.Progress = io.Discard // rows on the same terminal would tear the bar
	}
	return f.Reach(ctx, func(js jetstream.JetStream, _ *spec.Spec) (err error) {
		if f.replay.Dead, err = f.dead.create(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, f.dead.close()) }()

		// With a reader such as head gone, writes must fail and not kill the process.
		signal.Ignore(syscall.SIGPIPE)
		summary, err := f.replay.Run(ctx, js)
		if errors.Is(err, syscall.EPIPE) {
			return nil
		}
		cli.PrintLines(os.Stderr, summary)
		return err
	})
}

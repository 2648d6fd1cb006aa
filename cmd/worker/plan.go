package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/pkg/join"
)

type planFlags struct {
	cli.Target
	options plan.Options
	json    bool
}

func planCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "plan -c FILE",
		Short: "Say what a changed join file would do, and change nothing",
		Long: `Say how a join file differs from the running join: what is refused, what changes,
and how many stored messages that would delete. It changes nothing.

With --replay it also joins the kept input by the running settings and by this
file, and reports the rows that are gained, lost and changed. The workers may go on.`,
		Example: `  worker plan -c people.yaml
  worker plan -c people.yaml --replay --since 2h
  worker plan -c joins/ --json`,
		Args: cobra.NoArgs,
		RunE: cli.Action(flags.run),
	}
	flags.Register(cmd)
	cli.AllowSeveral(cmd)
	cmd.Flags().BoolVar(&flags.options.Replay, "replay", false, "try the file on the kept input")
	cmd.Flags().Func("since", "replay only records stored from this `time` on, or in the last duration such as 2h", setTime(&flags.options.Since))
	cmd.Flags().IntVar(&flags.options.Examples, "examples", 3, "the `number` of gained, of lost and of changed rows to show")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print one line of JSON for each join")
	return cmd
}

func (f *planFlags) run(ctx context.Context, _ []string) error {
	switch f.options.Progress = os.Stderr; {
	case !f.options.Replay && !f.options.Since.IsZero():
		return cli.Usage(errors.New("--since needs --replay"))
	case f.options.Examples < 0:
		return cli.Usage(errors.New("--examples must be 0 or more"))
	}
	return f.ReachAll(ctx, func(js jetstream.JetStream, files []*join.Spec) error {
		for i, file := range files {
			p, err := plan.Make(ctx, js, file, f.options)
			if err == nil {
				err = f.print(p, i == 0)
			}
			if err != nil {
				return fmt.Errorf("join %s: %w", file.Name, err)
			}
		}
		return nil
	})
}

func (f *planFlags) print(p *plan.Plan, first bool) error {
	if f.json {
		line, err := json.Marshal(p)
		if err == nil {
			_, err = fmt.Printf("%s\n", term.JSON(line))
		}
		return err
	}
	if !first {
		fmt.Println()
	}
	cli.PrintLines(os.Stdout, p.Lines())
	return nil
}

package main

import (
	"context"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/survey"
	"github.com/jetjoin/jetjoin/pkg/join"
)

type statusFlags struct {
	cli.Target
	printer      survey.Printer
	watch, check bool
}

func statusCommand() *cobra.Command {
	flags := statusFlags{printer: survey.Printer{Out: os.Stdout}}
	cmd := &cobra.Command{
		Use:   "status -c FILE|FOLDER...",
		Short: "Show health, owners, backlog, waiting records, and outcomes by source",
		Long: `Show each shard's owner, backlog and waiting records, what became of each
source's records, and the join's health.

The counts are committed with the rows, so they add up exactly across crashes.
No worker need be running.`,
		Example: `  worker status -c people.yaml
  worker status --join people --watch
  worker status -c joins/ --check
  worker status -c people.yaml --json | jq .backlog`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(ctx context.Context, _ []string) error {
			return flags.ReachAll(ctx, func(js jetstream.JetStream, specs []*join.Spec) error {
				return flags.show(ctx, func() survey.Survey { return survey.Of(ctx, js, specs) })
			})
		}),
	}
	flags.RegisterStored(cmd)
	cli.AllowSeveral(cmd)
	set := cmd.Flags()
	set.BoolVar(&flags.printer.JSON, "json", false, "print one line of JSON a join in place of tables")
	set.BoolVarP(&flags.watch, "watch", "w", false, "print again every second until stopped")
	set.BoolVar(&flags.check, "check", false, "exit 1 unless the health is ok")
	cmd.MarkFlagsMutuallyExclusive("watch", "check")
	return cmd
}

func (f *statusFlags) show(ctx context.Context, take func() survey.Survey) error {
	if f.watch {
		return f.printer.Watch(ctx, take, time.Second, cli.Logger())
	}
	joins := take()
	if err := f.printer.Print(joins); err != nil {
		return err
	}
	if f.check {
		return joins.Check()
	}
	return joins.Err()
}

package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
)

func statusCommand() *cobra.Command {
	var target cli.Target
	var watch bool
	printer := status.Printer{Out: os.Stdout}
	cmd := &cobra.Command{
		Use:   "status -c FILE",
		Short: "Show owners, backlog, waiting records, and outcomes by source",
		Long: `Show each shard's owner, backlog and waiting records, and what became of each
source's records.

The counts are committed with the rows, so they add up exactly across crashes.
No worker need be running.`,
		Example: `  worker status -c people.yaml
  worker status -c people.yaml --watch
  worker status -c people.yaml --json | jq .backlog`,
		Args: cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			if watch {
				return printer.Watch(ctx, s, time.Second, cli.Logger())
			}
			return printer.Print(ctx, s)
		}),
	}
	target.RegisterStored(cmd)
	cmd.Flags().BoolVar(&printer.JSON, "json", false, "print one line of JSON in place of tables")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "print again every second until stopped")
	return cmd
}

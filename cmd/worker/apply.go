package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/apply"
	"github.com/jetjoin/jetjoin/internal/store"
)

func applyCommand() *cobra.Command {
	var target cli.Target
	var yes bool
	cmd := &cobra.Command{
		Use:   "apply -c FILE",
		Short: "Apply the streams' settings",
		Long: `Bring the streams' replicas, max_bytes and output.max_age in line with the file.

Raise the number of shards if the file has a multiple of it. The workers then divide
the shards while the join runs.

More shards, and a limit that would delete rows or dead letters, are only described
unless you add --yes. Every other setting changes as you roll the workers.`,
		Example: `  worker apply -c people.yaml
  worker apply -c people.yaml --yes`,
		Args: cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			lines, err := apply.Run(ctx, s, yes)
			cli.PrintLines(os.Stdout, lines)
			return err
		}),
	}
	target.Register(cmd)
	cmd.Flags().BoolVar(&yes, "yes", false, "make the changes that cannot be undone")
	return cmd
}

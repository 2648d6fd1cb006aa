package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/tail"
	"github.com/jetjoin/jetjoin/internal/store"
)

func tailCommand() *cobra.Command {
	var target cli.Target
	var options tail.Options
	cmd := &cobra.Command{
		Use:   "tail -c FILE",
		Short: "Print the stored rows or dead letters",
		Example: `  worker tail -c people.yaml
  worker tail --join people --dead --follow`,
		Args: cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			return tail.Print(ctx, os.Stdout, s, options)
		}),
	}
	target.RegisterStored(cmd)
	cmd.Flags().BoolVar(&options.Dead, "dead", false, "print dead letters in place of rows")
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "keep printing new ones until stopped")
	return cmd
}

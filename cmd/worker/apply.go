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
		Short: "Raise an upgraded join to the newest rules of deciding",
		Long: `Say whether a join that an earlier release began could have newer rules of
deciding, and with --yes raise them. They start once every running worker knows
them. After that the join cannot be rolled back to a release that does not.`,
		Example: `  worker apply -c people.yaml
  worker apply -c people.yaml --yes`,
		Args: cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			lines, err := apply.Rules(ctx, s, yes)
			cli.PrintLines(os.Stdout, lines)
			return err
		}),
	}
	target.Register(cmd)
	cmd.Flags().BoolVar(&yes, "yes", false, "make the changes that cannot be undone")
	return cmd
}

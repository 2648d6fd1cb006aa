package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/store"
)

func retryCommand() *cobra.Command {
	var target cli.Target
	var options retry.Options
	cmd := &cobra.Command{
		Use:   "retry -c FILE",
		Short: "Feed dead letters in again, each once",
		Long: `Feed the records of dead letters to their shards again, as new arrivals. A letter
that stands for a row goes straight to the tables, and repeats no other row.

No letter is fed twice, however often this is run or killed. Letters that a retry
cannot help are skipped, with the reason. Duplicates are fed only with
--reason duplicate.`,
		Example: `  worker retry -c people.yaml --dry-run
  worker retry -c people.yaml --reason timeout --source age`,
		Args: cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			if err := options.Check(s.Spec); err != nil {
				return cli.Usage(err)
			}
			summary, err := retry.Run(ctx, s, options)
			if err == nil || summary.Fed() > 0 {
				cli.PrintLines(os.Stdout, summary.Lines())
			}
			return err
		}),
	}
	target.Register(cmd)
	cmd.Flags().StringVar((*string)(&options.Reason), "reason", "", "feed only letters with this `reason`")
	cmd.Flags().StringVar(&options.Source, "source", "", "feed only letters of this `source` or table")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be fed, and write nothing")
	cmd.Flags().BoolVar(&options.AbandonSkipped, "abandon-skipped", false, "feed all that can be fed, even if skipped letters then count as fed")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("reason", cobra.FixedCompletions(retry.Reasons(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/remove"
	"github.com/jetjoin/jetjoin/internal/term"
)

func deleteCommand() *cobra.Command {
	var target cli.Target
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete -c FILE",
		Short: "List what a join created, and with --yes remove it",
		Long: `List the streams that a join created, and with --yes remove them: its logs, rows,
dead letters, snapshots and settings.

Other joins and your own streams are left alone. Stop the workers first.`,
		Example: `  worker delete -c people.yaml
  worker delete -c people.yaml --yes`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(ctx context.Context, _ []string) error {
			spec, err := target.Load()
			if err != nil {
				return err
			}
			js, err := target.Connect(term.Throttle(cli.Logger()))
			if err != nil {
				return err
			}
			defer js.Conn().Close()
			plan, err := remove.Find(ctx, js, spec)
			if err != nil {
				return err
			}
			cli.PrintLines(os.Stderr, plan.Kept)
			switch {
			case len(plan.Streams) == 0:
				fmt.Fprintf(os.Stderr, "join %s has nothing to delete on this server\n", spec.Name)
			case yes:
				return plan.Remove(ctx, func(stream remove.Stream) { fmt.Println("deleted", stream) })
			default:
				for _, stream := range plan.Streams {
					fmt.Println(stream)
				}
				fmt.Fprintln(os.Stderr, "nothing was deleted: add --yes to delete these streams for good")
			}
			return nil
		}),
	}
	target.Register(cmd)
	cmd.Flags().BoolVar(&yes, "yes", false, "delete the streams, which cannot be undone")
	return cmd
}

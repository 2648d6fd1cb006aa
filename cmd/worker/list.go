package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/ops/survey"
	"github.com/jetjoin/jetjoin/internal/term"
)

func listCommand() *cobra.Command {
	var server connect.Flags
	printer := survey.Printer{Out: os.Stdout}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the joins on the server, with health, workers and backlog",
		Long: `List the joins on the server, with health, workers and backlog.

It needs no join file and no worker. worker status --join NAME tells more of one.`,
		Example: `  worker list
  worker list --json | jq -r 'select(.health != "ok") | .join'`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(ctx context.Context, _ []string) error {
			js, err := server.Connect(term.Throttle(cli.Logger()))
			if err != nil {
				return err
			}
			defer js.Conn().Close()
			joins, err := survey.OfServer(ctx, js)
			if err != nil {
				return err
			}
			if len(joins) == 0 {
				fmt.Fprintln(os.Stderr, "there is no join on this server: worker run or feeder creates one")
				return nil
			}
			if err := printer.List(joins); err != nil {
				return err
			}
			return joins.Err()
		}),
	}
	cli.RegisterConnection(cmd, &server)
	cmd.Flags().BoolVar(&printer.JSON, "json", false, "print one line of JSON a join in place of the table")
	return cmd
}

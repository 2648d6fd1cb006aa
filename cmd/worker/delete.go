package main

import (
	"context"
	"fmt"
	"os"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/remove"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func deleteCommand() *cobra.Command {
	target := cli.Target{NameWillDo: true} // to remove the remains of a join whose settings are gone
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete -c FILE",
		Short: "List what a join created, and with --yes remove it",
		Long: `List the streams that a join created, and with --yes remove them: its logs, rows,
dead letters, snapshots and settings.

Other joins and your own streams are left alone. Stop the workers first.`,
		Example: `  worker delete -c people.yaml
  worker delete --join people --yes`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(ctx context.Context, _ []string) error {
			return target.Reach(ctx, func(js jetstream.JetStream, spec *join.Spec) error { return deleteJoin(ctx, js, spec, yes) })
		}),
	}
	target.RegisterStored(cmd)
	cmd.Flags().BoolVar(&yes, "yes", false, "delete the streams, which cannot be undone")
	return cmd
}

func deleteJoin(ctx context.Context, js jetstream.JetStream, spec *join.Spec, yes bool) error {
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
}

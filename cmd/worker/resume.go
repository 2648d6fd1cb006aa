package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

func resumeCommand() *cobra.Command {
	var target cli.Target
	var number int
	cmd := &cobra.Command{
		Use:   "resume -c FILE --shard N",
		Short: "Let a shard that stopped on outside damage go on",
		Long: `Let a shard that stopped on outside damage go on, and say what is lost.

It keeps all that can be recovered, and changes nothing on a shard that is sound.`,
		Example: "  worker resume -c people.yaml --shard 3",
		Args:    cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			if err := worker.CheckShards(s.Spec, number); err != nil {
				return cli.Usage(err)
			}
			losses, err := shard.In(s, number).Resume(ctx, s)
			if err != nil {
				return err
			}
			verdict := "shard %d goes on from here"
			if len(losses) == 0 {
				verdict = "shard %d has no damage, and nothing is lost"
			}
			cli.PrintLines(os.Stderr, append(losses, fmt.Sprintf(verdict, number)))
			return nil
		}),
	}
	target.RegisterStored(cmd)
	cmd.Flags().IntVar(&number, "shard", 0, "the shard's `number`")
	cobra.CheckErr(cmd.MarkFlagRequired("shard"))
	return cmd
}

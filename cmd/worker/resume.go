package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

func resumeCommand() *cobra.Command {
	var target cli.Target
	var number int
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:   "resume -c FILE [--shard N]",
		Short: "Let a shard or a chain that stopped on outside damage go on",
		Long: `Let a shard that stopped on outside damage go on, and say what is lost.
It keeps all that can be recovered, and changes nothing on a shard that is sound.

Without --shard, let a join go on whose router has stopped because the join that
it reads was restored, and say which rows may be repeated or lost.`,
		Example: `  worker resume -c people.yaml --shard 3
  worker resume -c delivered.yaml`,
		Args: cobra.NoArgs,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, _ []string) error {
			if !cmd.Flags().Changed("shard") {
				return resumeChain(ctx, s)
			}
			if err := worker.CheckShards(s.Spec, number); err != nil {
				return cli.Usage(err)
			}
			losses, err := shard.In(s, number).Resume(ctx, s.Output)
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
	return cmd
}

func resumeChain(ctx context.Context, s *store.Store) error {
	if len(spec.JoinsRead(s.Spec)) == 0 {
		return cli.Usage(fmt.Errorf("join %s reads no other join, so only a shard can be resumed: name it with --shard", s.Spec.Name))
	}
	risks, err := router.Resume(ctx, router.In(s, slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	verdict := "the router goes on from here"
	if len(risks) == 0 {
		verdict = "the router knows its place, and nothing is lost: to resume a shard, name it with --shard"
	}
	cli.PrintLines(os.Stderr, append(risks, verdict))
	return nil
}

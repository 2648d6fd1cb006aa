package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

func backupCommand() *cobra.Command {
	var target cli.Target
	cmd := &cobra.Command{
		Use:   "backup -c FILE DIR",
		Short: "Copy a running join to a directory",
		Long: `Copy a join to a new or empty directory, and verify the copy: its settings, input,
waiting records, rows and dead letters. Workers and producers may go on meanwhile.

Your own streams, which from reads and output.subject fills, are not copied.`,
		Example: `  worker backup -c people.yaml backups/monday
  worker backup --join people backups/monday`,
		Args: oneDirectory,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, args []string) error {
			b, err := backup.Take(ctx, s, args[0], os.Stderr)
			if err != nil {
				return err
			}
			cli.PrintLines(os.Stdout, append(b.Lines(), "the backup is in "+args[0]+", and has been verified"))
			return b.Close()
		}),
	}
	target.RegisterStored(cmd)
	return cmd
}

type restoreFlags struct {
	connect.Flags
	replicas int
	check    bool
}

func restoreCommand() *cobra.Command {
	var flags restoreFlags
	cmd := &cobra.Command{
		Use:   "restore DIR",
		Short: "Put a backup on a server that does not have the join",
		Long: `Verify a backup, and put its join on a server that has nothing of it. Workers then
go on from the moment of the backup. A restore that fails leaves nothing behind.`,
		Example: `  worker restore backups/monday -s nats://standby:4222
  worker restore backups/monday --check`,
		Args: oneDirectory,
		RunE: cli.Action(flags.run),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&flags.check, "check", false, "only verify the backup, with no server")
	cmd.Flags().IntVar(&flags.replicas, "replicas", 0, "the `number` of replicas, in place of what the streams had")
	cli.RegisterConnection(cmd, &flags.Flags)
	return cmd
}

func (f *restoreFlags) run(ctx context.Context, args []string) error {
	if f.replicas < 0 || f.replicas > 5 {
		return cli.Usage(errors.New("--replicas must be from 1 to 5"))
	}
	b, err := backup.Open(ctx, args[0])
	if err != nil {
		return err
	}
	defer b.Close()
	if f.check {
		cli.PrintLines(os.Stdout, append(b.Lines(), "the backup is sound"))
		return nil
	}
	js, err := f.Connect(term.Throttle(cli.Logger()))
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	warnings, err := b.Restore(ctx, js, backup.Options{Replicas: f.replicas, Progress: os.Stderr})
	if err != nil {
		return err
	}
	cli.PrintLines(os.Stdout, append(b.Lines(), "the join has been restored"))
	for _, warning := range warnings {
		cli.PrintLines(os.Stderr, []string{"warning: " + warning})
	}
	return nil
}

func oneDirectory(_ *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("name one directory: that of the backup")
	}
	return nil
}

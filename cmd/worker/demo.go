package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/demo"
	"github.com/jetjoin/jetjoin/internal/demo/people"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Join ten people's genders and ages on an embedded server",
		Long:    "Join ten people's genders and ages on an embedded server, with this join file:\n\n" + people.JoinFile,
		Example: "  worker demo",
		Args:    cobra.NoArgs,
		RunE:    cli.Action(func(ctx context.Context, _ []string) error { return demo.Run(ctx, os.Stdout) }),
	}
}

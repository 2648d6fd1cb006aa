package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the join file's JSON Schema, for editors",
		Long: `Print the join file's JSON Schema, with which an editor completes, explains and
checks settings. Name it in a join file's first line:

  # yaml-language-server: $schema=jetjoin.schema.json`,
		Example: "  worker schema > jetjoin.schema.json",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(context.Context, []string) error {
			schema, err := joinfile.Schema()
			if err == nil {
				_, err = fmt.Printf("%s\n", schema)
			}
			return err
		}),
	}
}

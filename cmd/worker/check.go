package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/load"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/store"
)

func checkCommand() *cobra.Command {
	var file cli.JoinFile
	var streams bool
	cmd := &cobra.Command{
		Use:   "check -c FILE",
		Short: "Check a join file offline, and say what it will do",
		Example: `  worker check -c people.yaml
  worker check -c people.yaml --streams > streams.jsonl`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(context.Context, []string) error {
			spec, err := file.LoadWith(load.Required)
			if err != nil {
				return err
			}
			if !streams {
				cli.PrintLines(os.Stdout, describe.Join(spec))
				return nil
			}
			out := json.NewEncoder(os.Stdout)
			out.SetEscapeHTML(false)
			for _, config := range append(store.Configs(spec), store.FromConfigs(spec)...) {
				if err := out.Encode(config); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	file.Register(cmd)
	cmd.Flags().BoolVar(&streams, "streams", false, "print the config of each stream that the join needs, as JSON Lines")
	return cmd
}

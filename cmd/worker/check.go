package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func checkCommand() *cobra.Command {
	var file cli.JoinFile
	var streams bool
	cmd := &cobra.Command{
		Use:   "check -c FILE|FOLDER...",
		Short: "Check join files offline, and say what they will do",
		Example: `  worker check -c people.yaml
  worker check -c joins/
  worker check -c people.yaml --streams > streams.jsonl`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(context.Context, []string) error {
			specs, err := file.LoadAll(load.Required)
			if err != nil {
				return err
			}
			if streams {
				return printStreams(specs)
			}
			cli.PrintLines(os.Stdout, describe.Joins(specs))
			return nil
		}),
	}
	file.Register(cmd)
	cli.AllowSeveral(cmd)
	cmd.Flags().BoolVar(&streams, "streams", false, "print the config of each stream that the joins need, as JSON Lines")
	return cmd
}

func printStreams(specs []*join.Spec) error {
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	for _, config := range provision.ConfigsOfAll(specs) {
		if err := out.Encode(config); err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func checkCommand() *cobra.Command {
	var file cli.JoinFile
	var streams, strict bool
	cmd := &cobra.Command{
		Use:   "check -c FILE|FOLDER...",
		Short: "Check join files offline, and say what they will do",
		Example: `  worker check -c people.yaml
  worker check -c joins/ --strict
  worker check -c people.yaml --streams > streams.jsonl`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(context.Context, []string) error {
			specs, err := file.LoadAll(load.Required)
			if err != nil {
				return err
			}
			if streams {
				err = printStreams(specs)
			} else {
				cli.PrintLines(os.Stdout, describe.Joins(specs))
			}
			if err == nil && strict {
				return refuseWarnings(specs)
			}
			return err
		}),
	}
	file.Register(cmd)
	cli.AllowSeveral(cmd)
	cmd.Flags().BoolVar(&streams, "streams", false, "print the config of each stream that the joins need, as JSON Lines")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with code 2 if there is a warning")
	return cmd
}

// refuseWarnings repeats them, since a script may have thrown standard output away.
func refuseWarnings(specs []*join.Spec) error {
	var lines []string
	for _, s := range specs {
		for _, warning := range describe.Warnings(s) {
			lines = append(lines, "join "+s.Name+": "+warning)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return &spec.Error{Problem: "--strict allows no warning:\n  " + strings.Join(lines, "\n  ")}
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

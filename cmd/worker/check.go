package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/ops/capacity"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func checkCommand() *cobra.Command {
	var file cli.JoinFile
	var streams, strict bool
	expected := capacity.Load{Memory: 1e9, Keys: 1_000_000}
	cmd := &cobra.Command{
		Use:   "check -c FILE|FOLDER...",
		Short: "Check join files offline, and say what they will do",
		Example: `  worker check -c people.yaml
  worker check -c joins/ --strict
  worker check -c people.yaml --rate 2000/s --size 500B
  worker check -c people.yaml --streams > streams.jsonl`,
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return checkLoadFlags(cmd, expected) },
		RunE: cli.Action(func(context.Context, []string) error {
			specs, err := file.LoadAll(load.Required)
			if err != nil {
				return err
			}
			if streams {
				err = printStreams(specs)
			} else {
				cli.PrintLines(os.Stdout, describe.Joins(specs))
				printNeeds(specs, expected)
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
	cmd.Flags().Var(&expected.Rate, "rate", "say what memory, disk and JetStream storage a join needs at this many records, such as 2000/s")
	cmd.Flags().Var(&expected.Size, "size", "with --rate, the size of a record, such as 500B")
	cmd.Flags().Var(&expected.Memory, "memory", "with --rate, the --memory of a worker")
	cmd.Flags().Var(&expected.Keys, "keys", "with --rate, the `number` of keys in each table, and of keys that have windows")
	cmd.MarkFlagsMutuallyExclusive("rate", "streams")
	return cmd
}

func checkLoadFlags(cmd *cobra.Command, expected capacity.Load) error {
	if slices.ContainsFunc([]string{"rate", "size", "memory", "keys"}, cmd.Flags().Changed) && (expected.Rate == 0 || expected.Size == 0) {
		return errors.New("an estimate needs both --rate and --size, as in --rate 2000/s --size 500B")
	}
	return nil
}

func printNeeds(specs []*join.Spec, expected capacity.Load) {
	if expected.Rate == 0 {
		return
	}
	for _, s := range specs {
		cli.PrintLines(os.Stdout, append([]string{""}, capacity.Lines(s, expected)...))
	}
}

// refuseWarnings repeats them, since a script may have thrown standard output away.
func refuseWarnings(specs []*join.Spec) error {
	lines := describe.ChainWarnings(specs)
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

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func explainCommand() *cobra.Command {
	var target cli.Target
	var asJSON bool
	options := explain.Options{Progress: os.Stderr}
	cmd := &cobra.Command{
		Use:   "explain -c FILE KEY...",
		Short: "Say what happened to a key, and why",
		Long: `List each record of a key with its fate: joined, waiting, filtered, repeated,
dropped or dead, and why. With --table, say what a table holds for a key, and list its changes.

Give a key of several parts as several arguments. Where the key has one part,
each argument is a key. It needs no worker, and disturbs none.`,
		Example: `  worker explain -c people.yaml 42
  worker explain --join orders eu 1007 --since 2h
  worker explain -c shop.yaml --table customers c17
  worker explain -c people.yaml 42 --json | jq -r '.records[].outcome'
  worker explain -c people.yaml -- -1`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: target.Inspect(func(ctx context.Context, s *store.Store, args []string) error {
			keys, err := explain.ParseKeys(s.Spec, options.Table, args)
			if err == nil {
				err = options.Check()
			}
			if err != nil {
				return cli.Usage(err)
			}
			if asJSON {
				return explainAsJSON(ctx, s, keys, options)
			}
			lines, err := explain.Keys(ctx, s, keys, options)
			cli.PrintLines(os.Stdout, lines)
			return err
		}),
	}
	target.RegisterStored(cmd)
	cmd.Flags().Func("since", "only records stored from this `time` on, or in the last duration such as 2h", setTime(&options.Since))
	cmd.Flags().Func("until", "only records stored up to this `time`, or this long ago", setTime(&options.Until))
	cmd.Flags().StringVar(&options.Table, "table", "", "the keys are those of the table with this `name`")
	cmd.Flags().IntVar(&options.Limit, "limit", 50, "the `number` of a key's newest records to show")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one line of JSON a key")
	return cmd
}

func explainAsJSON(ctx context.Context, s *store.Store, keys []explain.Key, options explain.Options) error {
	reports, err := explain.Reports(ctx, s, keys, options)
	if err != nil {
		return err
	}
	for _, report := range reports {
		line, err := json.Marshal(report)
		if err == nil {
			_, err = fmt.Printf("%s\n", term.JSON(line))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setTime reads a flag as a join file's from.start is read.
func setTime(t *time.Time) func(string) error {
	return func(text string) error {
		var ok bool
		if *t, ok = (join.From{Start: text}).StartTime(time.Now()); !ok {
			return errors.New("use a time such as 2024-03-04T10:00:00Z, or a duration such as 2h")
		}
		return nil
	}
}

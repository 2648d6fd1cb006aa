package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ingest"
)

func sendCommand() *cobra.Command {
	var flags feedFlags
	var noSort bool
	cmd := &cobra.Command{
		Use:   "send -c FILE SOURCE=FILE...",
		Short: "Publish files",
		Long: `Publish files, sorted by their records' times or else interleaved.

Files are JSON Lines, a JSON array, CSV or TSV, gzipped or not; - is standard input,
which is never sorted.
A line that cannot be read is named and skipped, and the exit code is then 1.`,
		Example: `  feeder send -c people.yaml gender=gender.jsonl age=age.csv
  echo '{"id":1,"age":21}' | feeder send -c people.yaml age=-
  feeder send -c orders.yaml orders=2024.csv.gz payments=2024.jsonl --pack 100`,
		RunE: cli.Action(func(ctx context.Context, args []string) error {
			spec, err := flags.Load()
			if err != nil {
				return err
			}
			inputs, err := ingest.ParseArgs(spec, args)
			if err != nil {
				return cli.Usage(err)
			}
			for _, input := range inputs {
				if err := checkJSON(spec, input.Source); err != nil {
					return err
				}
			}
			merger, err := ingest.Open(ctx, ingest.Config{Spec: spec, Files: inputs, Stdin: os.Stdin, Messages: os.Stderr})
			switch {
			case ctx.Err() != nil:
				return nil
			case errors.Is(err, ingest.ErrNoSubject):
				return cli.Usage(err)
			case err != nil:
				return err
			}
			defer merger.Close()
			err = flags.publish(ctx, spec, func(limit int) (_ ingest.Source, err error) {
				if !noSort {
					err = merger.Sort(ctx)
				}
				return ingest.Files(merger, limit), err
			})
			if err != nil || ctx.Err() != nil {
				return err
			}
			return merger.Err()
		}),
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&noSort, "no-sort", false, "keep the order of files with a time, and only merge them")
	return cmd
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func sendCommand() *cobra.Command {
	var flags feedFlags
	var noSort bool
	cmd := &cobra.Command{
		Use:   "send -c FILE SOURCE=FILE...",
		Short: "Publish files",
		Long: `Publish files, sorted by their records' times or else interleaved.
The files of tables go first, in their own order.

Files are JSON Lines, a JSON array, CSV or TSV, gzipped or not; - is standard input,
which is never sorted.
A line that cannot be read is named and skipped, and the exit code is then 1.`,
		Example: `  feeder send -c people.yaml gender=gender.jsonl age=age.csv
  echo '{"id":1,"age":21}' | feeder send -c people.yaml age=-
  feeder send -c orders.yaml orders=2024.csv.gz payments=2024.jsonl --pack 100`,
		RunE: cli.Action(func(ctx context.Context, args []string) error {
			join, err := flags.Load()
			if err != nil {
				return err
			}
			inputs, err := filesToSend(join, args)
			if err != nil {
				return err
			}
			merger, err := ingest.Open(ctx, ingest.Config{Spec: join, Files: inputs, Stdin: os.Stdin, Messages: os.Stderr})
			switch {
			case ctx.Err() != nil:
				return nil
			case errors.Is(err, ingest.ErrNoSubject):
				return cli.Usage(err)
			case err != nil:
				return err
			}
			defer merger.Close()
			err = flags.publish(ctx, join, func(limit int) (_ ingest.Source, err error) {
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

func filesToSend(join *spec.Spec, args []string) ([]ingest.File, error) {
	if err := spec.CheckLive(join); err != nil {
		return nil, err
	}
	given, err := ingest.ParseArgs([]*spec.Spec{join}, args)
	if err != nil {
		return nil, cli.Usage(err)
	}
	files := ingest.OncePerSubject(join, given[0])
	if err := ingest.CheckStdin(files); err != nil {
		return nil, cli.Usage(err)
	}
	for _, f := range files {
		if err := checkFed(join, f.Source); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// checkFed refuses what the feeder must not publish to, or whose router would misread its JSON.
func checkFed(join *spec.Spec, name string) error {
	input := spec.InputIndex(join, name)
	if err := spec.CheckFed(join, input); err != nil {
		return cli.Usage(err)
	}
	if source := spec.Input(join, input); !spec.HasJSONBodies(source) {
		return cli.Usage(fmt.Errorf("source %s has format: %s, and the feeder publishes only JSON: publish its bodies to %s with a NATS client or pkg/feed, or try files with worker once",
			name, source.Format, source.From.Subject))
	}
	return nil
}

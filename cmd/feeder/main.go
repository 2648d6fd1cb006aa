// Command feeder publishes files and demo data to a join.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/ingest/publish"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func main() {
	root := &cobra.Command{
		Use:   "feeder",
		Short: "Publish records to a join, each to the shard of its key",
		Example: `  feeder send -c people.yaml gender=gender.jsonl age=age.csv
  feeder demo --count 1000`,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(sendCommand(), demoCommand())
	os.Exit(cli.Main(root))
}

// feedFlags are those of both commands.
type feedFlags struct {
	cli.Target
	options publish.Options
	rate    float64
}

func (f *feedFlags) register(cmd *cobra.Command) {
	f.Register(cmd)
	set := cmd.Flags()
	set.IntVar(&f.options.Pack, "pack", 1, "put up to this `number` of records in one message, which is much faster")
	set.Float64Var(&f.rate, "rate", 0, "send this `number` of records a second; as many as possible by default")
	set.BoolVar(&f.options.NoCreate, "no-create", false, "only check the join's streams: create none")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.options.Pack < 1 {
			return errors.New("--pack must be 1 or more")
		}
		if f.rate < 0 || math.IsNaN(f.rate) {
			return errors.New("--rate must be 0 or more")
		}
		return nil
	}
}

// publish sends the records of a source, which is told how large one may be.
func (f *feedFlags) publish(ctx context.Context, spec *join.Spec, source func(limit int) (ingest.Source, error)) error {
	f.options.Logger = cli.Logger()
	js, err := f.Connect(term.Throttle(f.options.Logger))
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	publisher, err := publish.New(ctx, js, spec, f.options)
	if err != nil {
		return err
	}
	defer publisher.Close()

	next, err := source(publisher.MaxRecord())
	if err != nil && ctx.Err() == nil {
		return err
	}
	sent, err := ingest.Send(ctx, publisher, next, ingest.SendOptions{Rate: f.rate, Packed: f.options.Pack > 1})
	count := fmt.Sprintf("%d %s", sent, english.PluralWord(sent, "record", ""))
	switch {
	case err != nil:
		return fmt.Errorf("after %s, and perhaps some of the next: %w", count, err)
	case ctx.Err() != nil:
		fmt.Fprintf(os.Stderr, "stopped after sending %s to join %s\n", count, spec.Name)
	default:
		fmt.Fprintf(os.Stderr, "sent %s to join %s\n", count, spec.Name)
	}
	return nil
}

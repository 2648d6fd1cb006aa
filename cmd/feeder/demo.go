package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/ingest/publish"
	"github.com/jetjoin/jetjoin/pkg/join"
)

func demoCommand() *cobra.Command {
	var flags feedFlags
	var crowd people.Crowd
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Publish made-up people's genders and ages",
		Long: "Publish made-up people: id i is male when even, else female, and aged i+20.\n" +
			"Without -c they go to this join:\n\n" + people.JoinFile,
		Example: `  feeder demo
  feeder demo --count 0 --rate 200 --drop 0.05 --skew 2s`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(ctx context.Context, _ []string) error {
			if crowd.Count < 0 || crowd.Skew < 0 || !(0 <= crowd.Drop && crowd.Drop <= 1) {
				return cli.Usage(errors.New("--count and --skew must be 0 or more, and --drop from 0 to 1"))
			}
			spec, err := join.Parse([]byte(people.JoinFile))
			if len(flags.Paths) > 0 {
				spec, err = flags.Load()
			}
			if err != nil {
				return err
			}
			if spec.SourceIndex("gender") < 0 || spec.SourceIndex("age") < 0 {
				return cli.Usage(fmt.Errorf("the demo feeds the sources gender and age, and join %q does not have both", spec.Name))
			}
			if err := cmp.Or(checkFed(spec, "gender"), checkFed(spec, "age")); err != nil {
				return err
			}
			next := func() (publish.Record, error) {
				rec, err := crowd.Next()
				return publish.Record{Source: rec.Source, Data: rec.Data}, err
			}
			return flags.publish(ctx, spec, func(int) (ingest.Source, error) { return next, nil })
		}),
	}
	flags.register(cmd)
	set := cmd.Flags()
	set.IntVar(&crowd.Count, "count", 10, "this `number` of people; 0 goes on until stopped")
	set.Float64Var(&crowd.Drop, "drop", 0, "leave out each age with this `probability`, so that its gender times out")
	set.DurationVar(&crowd.Skew, "skew", 0, "send each age this long after its gender")
	return cmd
}

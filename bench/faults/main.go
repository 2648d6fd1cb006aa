//go:build unix

// Faults proves jetjoin's guarantees on real worker processes and real servers,
// and measures how a fleet recovers. It builds the worker from source, and the
// release from git history, so run it inside the repository:
//
//	go run ./bench/faults                                 # every mode, every kind of fault
//	go run ./bench/faults --faults 200 --records 5000000
//	go run ./bench/faults --duration 8h                   # again and again, with the next seed
//	go run ./bench/faults --mode from --pack 50 --seed 7
//	go run ./bench/faults --only mirror --release         # see a fault fail
//	go run ./bench/faults unfenced                        # the checker must catch a worker without fencing
//	go run ./bench/faults torn                            # and one that ignores torn commits
//	go run ./bench/faults careless                        # and a forwarder and a router that cut corners
//	go run ./bench/faults upgrade                         # the release and this source in one fleet
//	go run ./bench/faults pauses                          # how long a shard stands still
//	go run ./bench/faults large                           # millions of records waiting
//
// A seed fixes the input and the faults, but not how the processes are
// scheduled. A run that fails exits 1, and keeps the logs and the servers' stores.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
)

func main() {
	cluster.ServeIfAsked()
	// Dying of a signal would leave the servers and workers running.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	err := commands().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func commands() *cobra.Command {
	var f faultRun
	root := command("faults", "Check a join's output after faults under load", f.run)
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	flags := root.Flags()
	flags.IntVar(&f.faults, "faults", 0, "faults in all, besides those of the pipelines; by default one of each kind")
	flags.IntVar(&f.records, "records", 120_000, "records in all, at least: the load lasts as long as the faults")
	flags.DurationVar(&f.duration, "duration", 0, "start again with the next seed until this much time has passed")
	flags.StringSliceVar(&f.modes, "mode", nil, "only these of "+strings.Join(modeNames(), ", "))
	flags.StringVar(&f.only, "only", "", "only the faults with this `text` in their names, such as storage or freeze")
	flags.StringVar(&f.site, "site", "", "only this one of "+strings.Join(siteNames(), ", "))
	flags.BoolVar(&f.release, "release", false, "run the release's workers, to see a fault fail")
	flags.IntVar(&f.pack, "pack", 0, "records and rows in a message; by default it differs by mode")
	flags.Uint64Var(&f.seed, "seed", rand.Uint64N(1e9), "of the input and the faults")

	unfenced := command("unfenced", "Succeed only if the checker catches a worker built without fencing",
		func(ctx context.Context) error { return runUnfenced(ctx, f.seed) })
	unfenced.Flags().AddFlag(flags.Lookup("seed"))

	torn := command("torn", "Succeed only if the checker catches a worker that repeats rows on a full store",
		func(ctx context.Context) error { return runTorn(ctx, f.seed) })
	torn.Flags().AddFlag(flags.Lookup("seed"))

	careless := command("careless", "Succeed only if the checkers of the pipelines catch a worker built to cut corners",
		func(ctx context.Context) error { return runCareless(ctx, f.seed, f.modes) })
	careless.Flags().AddFlag(flags.Lookup("seed"))
	careless.Flags().AddFlag(flags.Lookup("mode"))

	root.AddCommand(unfenced, torn, careless, upgradeCommand(), pausesCommand(), largeCommand())
	return root
}

func upgradeCommand() *cobra.Command {
	var seed uint64
	var modes []string
	cmd := command("upgrade", "Run the release beside this source, on joins that the release began",
		func(ctx context.Context) error { return runUpgrade(ctx, seed, modes) })
	cmd.Flags().Uint64Var(&seed, "seed", rand.Uint64N(1e9), "of the input")
	cmd.Flags().StringSliceVar(&modes, "mode", []string{"one", "from", "event-time", forwarded.name}, "the joins")
	return cmd
}

func pausesCommand() *cobra.Command {
	var p pauses
	cmd := command("pauses", "Measure a shard's pause on scale-up, SIGTERM, SIGKILL and a freeze", p.run)
	cmd.Flags().IntSliceVar(&p.waiting, "waiting", []int{10_000, 1_000_000}, "records waiting in the shard")
	cmd.Flags().IntVar(&p.times, "times", 5, "how often each is measured")
	return cmd
}

func largeCommand() *cobra.Command {
	var l large
	cmd := command("large", "Measure time and memory with many records waiting, against a tenth as many", l.run)
	cmd.Flags().IntVar(&l.records, "records", 5_000_000, "of each source")
	cmd.Flags().IntVar(&l.pack, "pack", 1, "records and rows in a message")
	return cmd
}

func command(name, does string, run func(context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: does, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) },
	}
}
